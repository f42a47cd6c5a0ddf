-- Estimates for the probes of every kind of filter. A probe's COST is that of one key.
-- Transition functions name the support function too. Calling it loads the library, and so installs
-- the planner hooks, in time for a session's first query.

CREATE FUNCTION filter_probe_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION filter_probe_support(internal)
    IS 'planner support: the cost and selectivity of a probe';

CREATE FUNCTION filter_probe_any_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION filter_probe_any_support(internal)
    IS 'planner support: the cost and selectivity of a probe that any of its keys can pass';

CREATE FUNCTION filter_probe_selectivity(internal, oid, internal, integer) RETURNS float8
    AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION filter_probe_selectivity(internal, oid, internal, integer)
    IS 'restriction selectivity of a probe operator';

CREATE FUNCTION filter_probe_join_selectivity(internal, oid, internal, smallint, internal)
    RETURNS float8
    AS 'MODULE_PATHNAME', 'filter_probe_selectivity' LANGUAGE C STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION filter_probe_join_selectivity(internal, oid, internal, smallint, internal)
    IS 'join selectivity of a probe operator';

