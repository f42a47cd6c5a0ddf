CREATE FUNCTION filter_in_place_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION filter_in_place_support(internal)
    IS 'planner support: lets PL/pgSQL change a filter variable in place';

@include template/filter_type.sql TYPE=bloomfilter PREFIX=bf
@include template/filter_type.sql TYPE=cuckoofilter PREFIX=cf
@include bloom.sql
@include cuckoo.sql
