-- The @TYPE@ type and its external form.

CREATE TYPE @TYPE@;

CREATE FUNCTION @TYPE@_in(cstring) RETURNS @TYPE@
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_in(cstring) IS 'text input';

CREATE FUNCTION @TYPE@_out(@TYPE@) RETURNS cstring
    AS 'MODULE_PATHNAME', 'filter_out' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_out(@TYPE@) IS 'text output';

CREATE FUNCTION @TYPE@_recv(internal) RETURNS @TYPE@
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_recv(internal) IS 'binary input';

CREATE FUNCTION @TYPE@_send(@TYPE@) RETURNS bytea
    AS 'MODULE_PATHNAME', 'filter_send' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_send(@TYPE@) IS 'binary output, and the cast to bytea';

-- Random bits do not compress, and only an uncompressed value can be read in slices.
CREATE TYPE @TYPE@ (
    INPUT = @TYPE@_in, OUTPUT = @TYPE@_out,
    RECEIVE = @TYPE@_recv, SEND = @TYPE@_send,
    INTERNALLENGTH = VARIABLE, STORAGE = external);

CREATE FUNCTION @TYPE@_from_bytea(bytea) RETURNS @TYPE@
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_from_bytea(bytea) IS 'the cast from bytea';

CREATE CAST (bytea AS @TYPE@) WITH FUNCTION @TYPE@_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS @TYPE@) IS 'checks and reads the external form';

CREATE CAST (@TYPE@ AS bytea) WITH FUNCTION @TYPE@_send(@TYPE@) AS ASSIGNMENT;
COMMENT ON CAST (@TYPE@ AS bytea) IS 'gives the external form';
