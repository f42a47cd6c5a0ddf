-- @PREFIX@_agg.

CREATE FUNCTION @PREFIX@_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @PREFIX@_agg_serialize(internal) IS 'aggregate serial function';

CREATE FUNCTION @PREFIX@_agg_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bf_agg_deserialize' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @PREFIX@_agg_deserialize(bytea, internal) IS 'aggregate deserial function';

CREATE FUNCTION @PREFIX@_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION @PREFIX@_agg_combine(internal, internal) IS 'aggregate combine function';

CREATE FUNCTION @PREFIX@_agg_final(internal) RETURNS @TYPE@
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION @PREFIX@_agg_final(internal) IS 'aggregate final function';

CREATE FUNCTION @PREFIX@_agg_step(internal, anycompatible) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_agg_step(internal, anycompatible) IS 'aggregate transition function';

CREATE AGGREGATE @PREFIX@_agg(key anycompatible) (
    SFUNC = @PREFIX@_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = @PREFIX@_agg_final,
    COMBINEFUNC = @PREFIX@_agg_combine, SERIALFUNC = @PREFIX@_agg_serialize, DESERIALFUNC = @PREFIX@_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE @PREFIX@_agg(anycompatible)
    IS 'a filter of the keys, sized to them';

CREATE FUNCTION @PREFIX@_agg_step(internal, anycompatible, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_agg_step(internal, anycompatible, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE @PREFIX@_agg(key anycompatible, capacity float8) (
    SFUNC = @PREFIX@_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = @PREFIX@_agg_final,
    COMBINEFUNC = @PREFIX@_agg_combine, SERIALFUNC = @PREFIX@_agg_serialize, DESERIALFUNC = @PREFIX@_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE @PREFIX@_agg(anycompatible, float8)
    IS 'a filter of the keys, with this capacity';

CREATE FUNCTION @PREFIX@_agg_step(internal, anycompatible, float8, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_agg_step(internal, anycompatible, float8, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE @PREFIX@_agg(key anycompatible, capacity float8, error_rate float8) (
    SFUNC = @PREFIX@_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = @PREFIX@_agg_final,
    COMBINEFUNC = @PREFIX@_agg_combine, SERIALFUNC = @PREFIX@_agg_serialize, DESERIALFUNC = @PREFIX@_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE @PREFIX@_agg(anycompatible, float8, float8)
    IS 'a filter of the keys, with this capacity and error rate';
