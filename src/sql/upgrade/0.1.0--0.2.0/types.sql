@include template/array_probes.sql TYPE=cuckoofilter PREFIX=cf

-- These now have the same comments as their bloomfilter counterparts.
COMMENT ON FUNCTION cf_add(cuckoofilter, anycompatible) IS 'the filter with the key added';
COMMENT ON FUNCTION cf_add_all(cuckoofilter, anycompatiblearray)
    IS 'the filter with each of the keys added';
COMMENT ON FUNCTION cf_info(cuckoofilter) IS 'the settings and state of a filter';
COMMENT ON AGGREGATE cf_agg(anycompatible) IS 'a filter of the keys, sized to them';
COMMENT ON AGGREGATE cf_agg(anycompatible, float8) IS 'a filter of the keys, with this capacity';
COMMENT ON AGGREGATE cf_agg(anycompatible, float8, float8)
    IS 'a filter of the keys, with this capacity and error rate';
