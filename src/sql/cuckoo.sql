-- What only cuckoofilter has.

COMMENT ON TYPE cuckoofilter IS 'a filter that can also count its keys and remove them';

CREATE FUNCTION cf_create(
    capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL,
    bucket_size integer DEFAULT NULL, max_iterations integer DEFAULT NULL,
    expansion integer DEFAULT NULL, key_type regtype DEFAULT NULL)
    RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION cf_create(float8, float8, integer, integer, integer, regtype)
    IS 'an empty cuckoo filter; by default for 1,000,000 keys at an error rate of 0.01';

CREATE FUNCTION cf_remove(filter cuckoofilter, key anycompatible) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION cf_remove(cuckoofilter, anycompatible)
    IS 'the filter with one copy of the key taken out; the key must have been added';

CREATE FUNCTION cf_remove_all(filter cuckoofilter, keys anycompatiblearray) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION cf_remove_all(cuckoofilter, anycompatiblearray)
    IS 'the filter with one copy of each of the keys taken out; they must have been added';

CREATE FUNCTION cf_count(filter cuckoofilter, key anycompatible) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_count(cuckoofilter, anycompatible)
    IS 'how often the key was added and not removed: never too few';
