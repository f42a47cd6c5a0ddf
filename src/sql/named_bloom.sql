-- Named Bloom filters: tables of small shards.

CREATE FUNCTION named_filter_guard() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION named_filter_guard() IS 'refuses the writes that would make a filter lose keys';

CREATE FUNCTION bf_insert(name regclass, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_insert(regclass, anycompatible)
    IS 'adds the key; true: it is certainly new; false: it was probably seen';

CREATE FUNCTION bf_insert_each(name regclass, keys anycompatiblearray) RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_insert_each(regclass, anycompatiblearray)
    IS 'bf_insert for each key, in the same order';

CREATE FUNCTION bf_exists(name regclass, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE
    COST 8 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_exists(regclass, anycompatible)
    IS 'false: the key is certainly absent; true: it is probably present';

CREATE FUNCTION bf_exists_each(name regclass, keys anycompatiblearray) RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE
    COST 8 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_exists_each(regclass, anycompatiblearray)
    IS 'bf_exists for each key, in the same order';

CREATE FUNCTION bf_stats(
    name regclass,
    OUT key_type text, OUT capacity bigint, OUT error_rate float8, OUT current_error_rate float8,
    OUT cardinality bigint, OUT is_exact boolean, OUT layers integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_stats(regclass) IS 'the settings and state of a named filter';
