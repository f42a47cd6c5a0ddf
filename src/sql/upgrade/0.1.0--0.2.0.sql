\echo Use "ALTER EXTENSION bloomfilter UPDATE" to load this file. \quit

-- An update does not read the comment from the control file.
COMMENT ON EXTENSION bloomfilter
    IS 'Bloom and cuckoo filters: build from any column, store, union and probe';

@include upgrade/0.1.0--0.2.0/planner.sql
@include upgrade/0.1.0--0.2.0/types.sql
@include upgrade/0.1.0--0.2.0/layers.sql
@include upgrade/0.1.0--0.2.0/index.sql
@include upgrade/0.1.0--0.2.0/named.sql
@include upgrade/0.1.0--0.2.0/tracking.sql
@include upgrade/0.1.0--0.2.0/interop.sql
