-- Filters in the format of Guava's BloomFilter.

CREATE FUNCTION bf_guava_contains(filter bytea, key anycompatible, funnel text) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_guava_contains(bytea, anycompatible, text)
    IS 'the result of Guava''s BloomFilter.mightContain';

CREATE FUNCTION bf_guava_agg_step(internal, anycompatible, text, float8, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_guava_agg_step(internal, anycompatible, text, float8, float8)
    IS 'aggregate transition function';

CREATE FUNCTION bf_guava_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_agg_serialize' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_serialize(internal) IS 'aggregate serial function';

CREATE FUNCTION bf_guava_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bf_interop_agg_combine' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_combine(internal, internal) IS 'aggregate combine function';

CREATE FUNCTION bf_guava_agg_final(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_agg_final' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_final(internal) IS 'aggregate final function';

CREATE AGGREGATE bf_guava_agg(key anycompatible, funnel text, capacity float8, error_rate float8) (
    SFUNC = bf_guava_agg_step, STYPE = internal, SSPACE = 8192, FINALFUNC = bf_guava_agg_final,
    COMBINEFUNC = bf_guava_agg_combine, SERIALFUNC = bf_guava_agg_serialize,
    DESERIALFUNC = bf_agg_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_guava_agg(anycompatible, text, float8, float8)
    IS 'the bytes of Guava''s BloomFilter.writeTo for the keys';


@include interop_union.sql FORMAT=guava LIBRARY=Guava
