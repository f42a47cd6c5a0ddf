CREATE OR REPLACE FUNCTION bf_guava_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_agg_serialize' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE OR REPLACE FUNCTION bf_guava_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bf_interop_agg_combine' LANGUAGE C IMMUTABLE PARALLEL SAFE;
CREATE OR REPLACE FUNCTION bf_guava_agg_final(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_agg_final' LANGUAGE C IMMUTABLE PARALLEL SAFE;
ALTER FUNCTION bf_guava_agg_step(internal, anycompatible, text, float8, float8)
    SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_guava_contains(bytea, anycompatible, text)
    IS 'the result of Guava''s BloomFilter.mightContain';
COMMENT ON AGGREGATE bf_guava_agg(anycompatible, text, float8, float8)
    IS 'the bytes of Guava''s BloomFilter.writeTo for the keys';

@include interop_union.sql FORMAT=guava LIBRARY=Guava
@include interop_spark.sql
@include interop_redis.sql
