-- Filters in the format of Spark's BloomFilter.

CREATE FUNCTION bf_spark_contains(filter bytea, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_spark_contains(bytea, anycompatible)
    IS 'the result of Spark''s BloomFilter.mightContain';

CREATE FUNCTION bf_spark_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_agg_serialize' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_spark_agg_serialize(internal) IS 'aggregate serial function';

CREATE FUNCTION bf_spark_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bf_interop_agg_combine' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_spark_agg_combine(internal, internal) IS 'aggregate combine function';

CREATE FUNCTION bf_spark_agg_final(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_agg_final' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_spark_agg_final(internal) IS 'aggregate final function';

CREATE FUNCTION bf_spark_agg_step(internal, anycompatible, float8, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_spark_agg_step(internal, anycompatible, float8, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE bf_spark_agg(key anycompatible, capacity float8, error_rate float8) (
    SFUNC = bf_spark_agg_step, STYPE = internal, SSPACE = 8192, FINALFUNC = bf_spark_agg_final,
    COMBINEFUNC = bf_spark_agg_combine, SERIALFUNC = bf_spark_agg_serialize,
    DESERIALFUNC = bf_agg_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_spark_agg(anycompatible, float8, float8)
    IS 'the bytes of Spark''s BloomFilter.writeTo for the keys, in version 2';

CREATE FUNCTION bf_spark_agg_step(internal, anycompatible, float8, float8, integer)
    RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_spark_agg_step(internal, anycompatible, float8, float8, integer)
    IS 'aggregate transition function';

CREATE AGGREGATE bf_spark_agg(key anycompatible, capacity float8, error_rate float8,
                              format_version integer) (
    SFUNC = bf_spark_agg_step, STYPE = internal, SSPACE = 8192, FINALFUNC = bf_spark_agg_final,
    COMBINEFUNC = bf_spark_agg_combine, SERIALFUNC = bf_spark_agg_serialize,
    DESERIALFUNC = bf_agg_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_spark_agg(anycompatible, float8, float8, integer)
    IS 'the bytes of Spark''s BloomFilter.writeTo for the keys, in this version';

@include interop_union.sql FORMAT=spark LIBRARY=Spark
