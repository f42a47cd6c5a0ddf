-- Equality of the contents of @TYPE@ values, with the operator classes that DISTINCT,
-- GROUP BY and logical replication need. The order is arbitrary.

CREATE FUNCTION @TYPE@_eq(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'filter_eq' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_eq(@TYPE@, @TYPE@) IS 'has the same contents';
CREATE OPERATOR = (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_eq,
    COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES);
COMMENT ON OPERATOR = (@TYPE@, @TYPE@) IS 'has the same contents';

CREATE FUNCTION @TYPE@_ne(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'filter_ne' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_ne(@TYPE@, @TYPE@) IS 'has other contents';
CREATE OPERATOR <> (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_ne,
    COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel);
COMMENT ON OPERATOR <> (@TYPE@, @TYPE@) IS 'has other contents';

CREATE FUNCTION @TYPE@_lt(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'filter_lt' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_lt(@TYPE@, @TYPE@) IS 'sorts before';
CREATE OPERATOR < (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel);
COMMENT ON OPERATOR < (@TYPE@, @TYPE@) IS 'sorts before';

CREATE FUNCTION @TYPE@_le(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'filter_le' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_le(@TYPE@, @TYPE@) IS 'sorts before or is equal';
CREATE OPERATOR <= (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel);
COMMENT ON OPERATOR <= (@TYPE@, @TYPE@) IS 'sorts before or is equal';

CREATE FUNCTION @TYPE@_gt(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'filter_gt' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_gt(@TYPE@, @TYPE@) IS 'sorts after';
CREATE OPERATOR > (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel);
COMMENT ON OPERATOR > (@TYPE@, @TYPE@) IS 'sorts after';

CREATE FUNCTION @TYPE@_ge(@TYPE@, @TYPE@) RETURNS boolean
    AS 'MODULE_PATHNAME', 'filter_ge' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_ge(@TYPE@, @TYPE@) IS 'sorts after or is equal';
CREATE OPERATOR >= (
    LEFTARG = @TYPE@, RIGHTARG = @TYPE@, FUNCTION = @TYPE@_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel);
COMMENT ON OPERATOR >= (@TYPE@, @TYPE@) IS 'sorts after or is equal';

CREATE FUNCTION @TYPE@_cmp(@TYPE@, @TYPE@) RETURNS integer
    AS 'MODULE_PATHNAME', 'filter_cmp' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_cmp(@TYPE@, @TYPE@) IS 'B-tree comparison';

CREATE FUNCTION @TYPE@_hash(@TYPE@) RETURNS integer
    AS 'MODULE_PATHNAME', 'filter_hash' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_hash(@TYPE@) IS 'hash of the contents';

CREATE FUNCTION @TYPE@_hash_extended(@TYPE@, bigint) RETURNS bigint
    AS 'MODULE_PATHNAME', 'filter_hash_extended' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @TYPE@_hash_extended(@TYPE@, bigint) IS 'seeded hash of the contents';

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 @TYPE@_cmp(@TYPE@, @TYPE@);
COMMENT ON OPERATOR CLASS @TYPE@_ops USING btree IS 'sorts filters';
COMMENT ON OPERATOR FAMILY @TYPE@_ops USING btree IS 'sorts filters';

CREATE OPERATOR CLASS @TYPE@_ops DEFAULT FOR TYPE @TYPE@ USING hash AS
    OPERATOR 1 =, FUNCTION 1 @TYPE@_hash(@TYPE@), FUNCTION 2 @TYPE@_hash_extended(@TYPE@, bigint);
COMMENT ON OPERATOR CLASS @TYPE@_ops USING hash IS 'hashes filters';
COMMENT ON OPERATOR FAMILY @TYPE@_ops USING hash IS 'hashes filters';
