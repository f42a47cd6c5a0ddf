-- What only bloomfilter has.

COMMENT ON TYPE bloomfilter IS 'a set that answers "certainly absent" or "probably present"';

-- NULL stands for a default, which an explicit option overrides in a union.
CREATE FUNCTION bf_create(
    capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL, key_type regtype DEFAULT NULL)
    RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_create(float8, float8, regtype)
    IS 'an empty filter; by default with no capacity and an error rate of 0.01';

CREATE FUNCTION bf_size(capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_size(float8, float8)
    IS 'the bytes that a filter with these settings takes when full';

CREATE FUNCTION bf_union(a bloomfilter, b bloomfilter) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION bf_union(bloomfilter, bloomfilter) IS 'a filter with the keys of both';

CREATE OPERATOR | (
    LEFTARG = bloomfilter, RIGHTARG = bloomfilter, FUNCTION = bf_union);
COMMENT ON OPERATOR | (bloomfilter, bloomfilter) IS 'union';

CREATE OPERATOR || (
    LEFTARG = bloomfilter, RIGHTARG = bloomfilter, FUNCTION = bf_union);
COMMENT ON OPERATOR || (bloomfilter, bloomfilter) IS 'union';

CREATE FUNCTION bf_intersect(a bloomfilter, b bloomfilter) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_intersect(bloomfilter, bloomfilter)
    IS 'a filter with every key that is in both';

CREATE OPERATOR & (
    LEFTARG = bloomfilter, RIGHTARG = bloomfilter, FUNCTION = bf_intersect);
COMMENT ON OPERATOR & (bloomfilter, bloomfilter) IS 'intersection';

@include layers.sql

CREATE FUNCTION bf_compact(filter bloomfilter) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_compact(bloomfilter)
    IS 'the smallest filter with the same keys and declared error rate';

CREATE FUNCTION bf_cardinality(filter bloomfilter) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_cardinality(bloomfilter) IS 'an estimate of the number of distinct keys';

CREATE FUNCTION bf_union_agg_step(internal, bloomfilter) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_union_agg_step(internal, bloomfilter) IS 'aggregate transition function';

CREATE AGGREGATE bf_union_agg(filter bloomfilter) (
    SFUNC = bf_union_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = bf_agg_final,
    COMBINEFUNC = bf_agg_combine, SERIALFUNC = bf_agg_serialize, DESERIALFUNC = bf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_union_agg(bloomfilter)
    IS 'the union of the filters';

CREATE FUNCTION bf_union_agg_step(internal, bloomfilter, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_union_agg_step(internal, bloomfilter, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE bf_union_agg(filter bloomfilter, error_rate float8) (
    SFUNC = bf_union_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = bf_agg_final,
    COMBINEFUNC = bf_agg_combine, SERIALFUNC = bf_agg_serialize, DESERIALFUNC = bf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_union_agg(bloomfilter, float8)
    IS 'the union of the filters, with this declared error rate';
