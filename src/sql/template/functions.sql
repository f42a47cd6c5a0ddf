-- Adding keys to a @TYPE@, and describing it.

CREATE FUNCTION @PREFIX@_add(filter @TYPE@, key anycompatible) RETURNS @TYPE@
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION @PREFIX@_add(@TYPE@, anycompatible) IS 'the filter with the key added';

CREATE FUNCTION @PREFIX@_add_all(filter @TYPE@, keys anycompatiblearray) RETURNS @TYPE@
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION @PREFIX@_add_all(@TYPE@, anycompatiblearray)
    IS 'the filter with each of the keys added';

CREATE FUNCTION @PREFIX@_info(
    filter @TYPE@,
    OUT key_type text, OUT capacity bigint, OUT error_rate float8, OUT current_error_rate float8,
    OUT cardinality bigint, OUT is_exact boolean, OUT layers integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @PREFIX@_info(@TYPE@) IS 'the settings and state of a filter';
