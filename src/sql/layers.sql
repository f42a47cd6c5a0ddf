CREATE FUNCTION bf_estimate_overlap(a bloomfilter, b bloomfilter) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_estimate_overlap(bloomfilter, bloomfilter)
    IS 'an estimate of the number of keys that are in both filters';

-- The internal argument keeps SQL from calling it with another frame.
CREATE FUNCTION bf_running_agg(internal) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C WINDOW IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_running_agg(internal)
    IS 'planner support: bf_agg over a frame that ends at the current row';
