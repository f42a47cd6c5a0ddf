-- Creating and merging named Bloom filters.

CREATE FUNCTION bf_reserve(
    name text, capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL,
    key_type regtype DEFAULT NULL, if_not_exists boolean DEFAULT false, ttl interval DEFAULT NULL)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_reserve(text, float8, float8, regtype, boolean, interval)
    IS 'creates a named filter; by default for 1,000,000 keys at an error rate of 0.01';

CREATE FUNCTION bf_merge_filters(target regclass, source regclass) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_merge_filters(regclass, regclass)
    IS 'adds the keys of one named filter to another that has the same options';
