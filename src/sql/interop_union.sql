CREATE FUNCTION bf_@FORMAT@_union_agg_step(internal, bytea) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_@FORMAT@_union_agg_step(internal, bytea) IS 'aggregate transition function';

CREATE FUNCTION bf_@FORMAT@_union_agg_final(internal) RETURNS bytea
    AS 'MODULE_PATHNAME', 'bf_interop_union_agg_final' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_@FORMAT@_union_agg_final(internal) IS 'aggregate final function';

CREATE AGGREGATE bf_@FORMAT@_union_agg(filter bytea) (
    SFUNC = bf_@FORMAT@_union_agg_step, STYPE = internal, SSPACE = 8192,
    FINALFUNC = bf_@FORMAT@_union_agg_final, COMBINEFUNC = bf_@FORMAT@_agg_combine,
    SERIALFUNC = bf_@FORMAT@_agg_serialize, DESERIALFUNC = bf_agg_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_@FORMAT@_union_agg(bytea) IS 'the union of compatible @LIBRARY@ filters';
