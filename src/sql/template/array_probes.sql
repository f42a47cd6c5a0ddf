-- Probes of a @TYPE@ for an array of keys.

CREATE FUNCTION @PREFIX@_contains_all(filter @TYPE@, keys anycompatiblearray) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 2 SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_contains_all(@TYPE@, anycompatiblearray)
    IS 'whether every key is probably present';

CREATE FUNCTION @PREFIX@_contains_any(filter @TYPE@, keys anycompatiblearray) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 2 SUPPORT filter_probe_any_support;
COMMENT ON FUNCTION @PREFIX@_contains_any(@TYPE@, anycompatiblearray)
    IS 'whether some key is probably present';

CREATE FUNCTION @PREFIX@_contains_each(filter @TYPE@, keys anycompatiblearray) RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 2 SUPPORT filter_probe_support;
COMMENT ON FUNCTION @PREFIX@_contains_each(@TYPE@, anycompatiblearray)
    IS '@PREFIX@_contains for each key, in the same order';
