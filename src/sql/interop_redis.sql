-- Filters in the format of RedisBloom's BF.SCANDUMP.

CREATE FUNCTION bf_redis_contains(filter bytea, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_redis_contains(bytea, anycompatible)
    IS 'the result of RedisBloom''s BF.EXISTS';
