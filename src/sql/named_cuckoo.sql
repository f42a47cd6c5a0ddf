-- Named cuckoo filters.

CREATE FUNCTION cf_reserve(
    name text, capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL,
    key_type regtype DEFAULT NULL, if_not_exists boolean DEFAULT false,
    bucket_size integer DEFAULT NULL, max_iterations integer DEFAULT NULL,
    expansion integer DEFAULT NULL)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION cf_reserve(text, float8, float8, regtype, boolean, integer, integer, integer)
    IS 'creates a named cuckoo filter; by default for 1,000,000 keys at an error rate of 0.01';

CREATE FUNCTION cf_insert(name regclass, key anycompatible, if_absent boolean DEFAULT false)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION cf_insert(regclass, anycompatible, boolean)
    IS 'adds a copy of the key; true: it is certainly new; false: it was probably there';

CREATE FUNCTION cf_insert_each(
    name regclass, keys anycompatiblearray, if_absent boolean DEFAULT false)
    RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION cf_insert_each(regclass, anycompatiblearray, boolean)
    IS 'cf_insert for each key, in the same order';

CREATE FUNCTION cf_delete(name regclass, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION cf_delete(regclass, anycompatible)
    IS 'takes out one copy of a key that was inserted; false: there was none';

CREATE FUNCTION cf_delete_each(name regclass, keys anycompatiblearray) RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION cf_delete_each(regclass, anycompatiblearray)
    IS 'cf_delete for each key, in the same order';

CREATE FUNCTION cf_exists(name regclass, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE
    COST 8 SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_exists(regclass, anycompatible)
    IS 'false: the key is certainly absent; true: it is probably present';

CREATE FUNCTION cf_exists_each(name regclass, keys anycompatiblearray) RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE
    COST 8 SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_exists_each(regclass, anycompatiblearray)
    IS 'cf_exists for each key, in the same order';

CREATE FUNCTION cf_stats(
    name regclass,
    OUT key_type text, OUT capacity bigint, OUT error_rate float8, OUT current_error_rate float8,
    OUT cardinality bigint, OUT is_exact boolean, OUT layers integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cf_stats(regclass) IS 'the settings and state of a named cuckoo filter';
