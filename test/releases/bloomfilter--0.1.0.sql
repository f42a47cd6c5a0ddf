\echo Use "CREATE EXTENSION bloomfilter" to load this file. \quit

-- Estimates for the probes of every kind of filter. A probe's COST is that of one key.
-- The aggregates' steps name the support function too: asking it loads the library, and with that
-- its planner hooks, in time for a session's first query.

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

-- The bloomfilter type and its external form.

CREATE TYPE bloomfilter;

CREATE FUNCTION bloomfilter_in(cstring) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_in(cstring) IS 'text input';

CREATE FUNCTION bloomfilter_out(bloomfilter) RETURNS cstring
    AS 'MODULE_PATHNAME', 'filter_out' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_out(bloomfilter) IS 'text output';

CREATE FUNCTION bloomfilter_recv(internal) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_recv(internal) IS 'binary input';

CREATE FUNCTION bloomfilter_send(bloomfilter) RETURNS bytea
    AS 'MODULE_PATHNAME', 'filter_send' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_send(bloomfilter) IS 'binary output, and the cast to bytea';

-- Random bits do not compress, and only an uncompressed value can be read in slices.
CREATE TYPE bloomfilter (
    INPUT = bloomfilter_in, OUTPUT = bloomfilter_out,
    RECEIVE = bloomfilter_recv, SEND = bloomfilter_send,
    INTERNALLENGTH = VARIABLE, STORAGE = external);
COMMENT ON TYPE bloomfilter IS 'a set that answers "certainly absent" or "probably present"';

CREATE FUNCTION bloomfilter_from_bytea(bytea) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloomfilter_from_bytea(bytea) IS 'the cast from bytea';

CREATE CAST (bytea AS bloomfilter) WITH FUNCTION bloomfilter_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS bloomfilter) IS 'checks and reads the external form';

CREATE CAST (bloomfilter AS bytea) WITH FUNCTION bloomfilter_send(bloomfilter) AS ASSIGNMENT;
COMMENT ON CAST (bloomfilter AS bytea) IS 'gives the external form';

-- Making, changing and describing bloomfilter values.

CREATE FUNCTION filter_in_place_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION filter_in_place_support(internal)
    IS 'planner support: lets PL/pgSQL change a filter variable in place';

-- NULL stands for a default, which gives way to a stated setting in a union.
CREATE FUNCTION bf_create(
    capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL, key_type regtype DEFAULT NULL)
    RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_create(float8, float8, regtype)
    IS 'an empty filter; by default for 1,000,000 keys at an error rate of 0.01';

CREATE FUNCTION bf_size(capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL)
    RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_size(float8, float8)
    IS 'the bytes that a filter with these settings takes when full';

CREATE FUNCTION bf_add(filter bloomfilter, key anycompatible) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION bf_add(bloomfilter, anycompatible) IS 'the filter with the key added';

CREATE FUNCTION bf_add_all(filter bloomfilter, keys anycompatiblearray) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION bf_add_all(bloomfilter, anycompatiblearray)
    IS 'the filter with each of the keys added';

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

CREATE FUNCTION bf_compact(filter bloomfilter) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_compact(bloomfilter)
    IS 'the smallest filter with the same keys and declared error rate';

CREATE FUNCTION bf_cardinality(filter bloomfilter) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_cardinality(bloomfilter) IS 'an estimate of the number of distinct keys';

CREATE FUNCTION bf_info(
    filter bloomfilter,
    OUT key_type text, OUT capacity bigint, OUT error_rate float8, OUT current_error_rate float8,
    OUT cardinality bigint, OUT is_exact boolean, OUT layers integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_info(bloomfilter) IS 'the settings and state of a filter';

-- Probes of a bloomfilter value.

CREATE FUNCTION bf_contains(filter bloomfilter, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_contains(bloomfilter, anycompatible)
    IS 'false: the key is certainly absent; true: it is probably present';

CREATE FUNCTION bf_contained_by(key anycompatible, filter bloomfilter) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_contained_by(anycompatible, bloomfilter)
    IS 'bf_contains with its arguments swapped';

CREATE OPERATOR @> (
    LEFTARG = bloomfilter, RIGHTARG = anycompatible, FUNCTION = bf_contains, COMMUTATOR = <@,
    RESTRICT = filter_probe_selectivity, JOIN = filter_probe_join_selectivity);
COMMENT ON OPERATOR @> (bloomfilter, anycompatible) IS 'probably contains';

CREATE OPERATOR <@ (
    LEFTARG = anycompatible, RIGHTARG = bloomfilter, FUNCTION = bf_contained_by, COMMUTATOR = @>,
    RESTRICT = filter_probe_selectivity, JOIN = filter_probe_join_selectivity);
COMMENT ON OPERATOR <@ (anycompatible, bloomfilter) IS 'is probably in';

CREATE FUNCTION bf_contains_all(filter bloomfilter, keys anycompatiblearray) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 2 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_contains_all(bloomfilter, anycompatiblearray)
    IS 'whether every key is probably present';

CREATE FUNCTION bf_contains_any(filter bloomfilter, keys anycompatiblearray) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 2 SUPPORT filter_probe_any_support;
COMMENT ON FUNCTION bf_contains_any(bloomfilter, anycompatiblearray)
    IS 'whether some key is probably present';

CREATE FUNCTION bf_contains_each(filter bloomfilter, keys anycompatiblearray) RETURNS boolean[]
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 2 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_contains_each(bloomfilter, anycompatiblearray)
    IS 'bf_contains for each key, in the same order';

-- bf_agg and bf_union_agg.

CREATE FUNCTION bf_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_agg_serialize(internal) IS 'aggregate serial function';

CREATE FUNCTION bf_agg_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_agg_deserialize(bytea, internal) IS 'aggregate deserial function';

CREATE FUNCTION bf_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_agg_combine(internal, internal) IS 'aggregate combine function';

CREATE FUNCTION bf_agg_final(internal) RETURNS bloomfilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_agg_final(internal) IS 'aggregate final function';

CREATE FUNCTION bf_agg_step(internal, anycompatible) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_agg_step(internal, anycompatible) IS 'aggregate transition function';

CREATE AGGREGATE bf_agg(key anycompatible) (
    SFUNC = bf_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = bf_agg_final,
    COMBINEFUNC = bf_agg_combine, SERIALFUNC = bf_agg_serialize, DESERIALFUNC = bf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_agg(anycompatible)
    IS 'a filter of the keys, sized to them';

CREATE FUNCTION bf_agg_step(internal, anycompatible, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_agg_step(internal, anycompatible, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE bf_agg(key anycompatible, capacity float8) (
    SFUNC = bf_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = bf_agg_final,
    COMBINEFUNC = bf_agg_combine, SERIALFUNC = bf_agg_serialize, DESERIALFUNC = bf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_agg(anycompatible, float8)
    IS 'a filter of the keys, with this capacity';

CREATE FUNCTION bf_agg_step(internal, anycompatible, float8, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_agg_step(internal, anycompatible, float8, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE bf_agg(key anycompatible, capacity float8, error_rate float8) (
    SFUNC = bf_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = bf_agg_final,
    COMBINEFUNC = bf_agg_combine, SERIALFUNC = bf_agg_serialize, DESERIALFUNC = bf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_agg(anycompatible, float8, float8)
    IS 'a filter of the keys, with this capacity and error rate';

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

-- The cuckoofilter type and its external form.

CREATE TYPE cuckoofilter;

CREATE FUNCTION cuckoofilter_in(cstring) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuckoofilter_in(cstring) IS 'text input';

CREATE FUNCTION cuckoofilter_out(cuckoofilter) RETURNS cstring
    AS 'MODULE_PATHNAME', 'filter_out' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuckoofilter_out(cuckoofilter) IS 'text output';

CREATE FUNCTION cuckoofilter_recv(internal) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuckoofilter_recv(internal) IS 'binary input';

CREATE FUNCTION cuckoofilter_send(cuckoofilter) RETURNS bytea
    AS 'MODULE_PATHNAME', 'filter_send' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuckoofilter_send(cuckoofilter) IS 'binary output, and the cast to bytea';

-- Random bits do not compress, and only an uncompressed value can be read in slices.
CREATE TYPE cuckoofilter (
    INPUT = cuckoofilter_in, OUTPUT = cuckoofilter_out,
    RECEIVE = cuckoofilter_recv, SEND = cuckoofilter_send,
    INTERNALLENGTH = VARIABLE, STORAGE = external);
COMMENT ON TYPE cuckoofilter IS 'a filter that can also count its keys and remove them';

CREATE FUNCTION cuckoofilter_from_bytea(bytea) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cuckoofilter_from_bytea(bytea) IS 'the cast from bytea';

CREATE CAST (bytea AS cuckoofilter) WITH FUNCTION cuckoofilter_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS cuckoofilter) IS 'checks and reads the external form';

CREATE CAST (cuckoofilter AS bytea) WITH FUNCTION cuckoofilter_send(cuckoofilter) AS ASSIGNMENT;
COMMENT ON CAST (cuckoofilter AS bytea) IS 'gives the external form';

-- Making, changing and describing cuckoofilter values.

CREATE FUNCTION cf_create(
    capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL,
    bucket_size integer DEFAULT NULL, max_iterations integer DEFAULT NULL,
    expansion integer DEFAULT NULL, key_type regtype DEFAULT NULL)
    RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION cf_create(float8, float8, integer, integer, integer, regtype)
    IS 'an empty cuckoo filter; by default for 1,000,000 keys at an error rate of 0.01';

CREATE FUNCTION cf_add(filter cuckoofilter, key anycompatible) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION cf_add(cuckoofilter, anycompatible)
    IS 'the filter with one more copy of the key';

CREATE FUNCTION cf_add_all(filter cuckoofilter, keys anycompatiblearray) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION cf_add_all(cuckoofilter, anycompatiblearray)
    IS 'the filter with one more copy of each of the keys';

CREATE FUNCTION cf_remove(filter cuckoofilter, key anycompatible) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION cf_remove(cuckoofilter, anycompatible)
    IS 'the filter with one copy of the key taken out; the key must have been added';

CREATE FUNCTION cf_remove_all(filter cuckoofilter, keys anycompatiblearray) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
    SUPPORT filter_in_place_support;
COMMENT ON FUNCTION cf_remove_all(cuckoofilter, anycompatiblearray)
    IS 'the filter with one copy of each of the keys taken out; they must have been added';

CREATE FUNCTION cf_info(
    filter cuckoofilter,
    OUT key_type text, OUT capacity bigint, OUT error_rate float8, OUT current_error_rate float8,
    OUT cardinality bigint, OUT is_exact boolean, OUT layers integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cf_info(cuckoofilter) IS 'the settings and state of a cuckoo filter';

-- Probes of a cuckoofilter value.

CREATE FUNCTION cf_contains(filter cuckoofilter, key anycompatible) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_contains(cuckoofilter, anycompatible)
    IS 'false: the key is certainly absent; true: it is probably present';

CREATE FUNCTION cf_contained_by(key anycompatible, filter cuckoofilter) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_contained_by(anycompatible, cuckoofilter)
    IS 'cf_contains with its arguments swapped';

CREATE OPERATOR @> (
    LEFTARG = cuckoofilter, RIGHTARG = anycompatible, FUNCTION = cf_contains, COMMUTATOR = <@,
    RESTRICT = filter_probe_selectivity, JOIN = filter_probe_join_selectivity);
COMMENT ON OPERATOR @> (cuckoofilter, anycompatible) IS 'probably contains';

CREATE OPERATOR <@ (
    LEFTARG = anycompatible, RIGHTARG = cuckoofilter, FUNCTION = cf_contained_by, COMMUTATOR = @>,
    RESTRICT = filter_probe_selectivity, JOIN = filter_probe_join_selectivity);
COMMENT ON OPERATOR <@ (anycompatible, cuckoofilter) IS 'is probably in';

CREATE FUNCTION cf_count(filter cuckoofilter, key anycompatible) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_count(cuckoofilter, anycompatible)
    IS 'how often the key was added and not removed: never too few';

-- cf_agg.

CREATE FUNCTION cf_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cf_agg_serialize(internal) IS 'aggregate serial function';

CREATE FUNCTION cf_agg_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'bf_agg_deserialize' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION cf_agg_deserialize(bytea, internal) IS 'aggregate deserial function';

CREATE FUNCTION cf_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION cf_agg_combine(internal, internal) IS 'aggregate combine function';

CREATE FUNCTION cf_agg_final(internal) RETURNS cuckoofilter
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION cf_agg_final(internal) IS 'aggregate final function';

CREATE FUNCTION cf_agg_step(internal, anycompatible) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_agg_step(internal, anycompatible) IS 'aggregate transition function';

CREATE AGGREGATE cf_agg(key anycompatible) (
    SFUNC = cf_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = cf_agg_final,
    COMBINEFUNC = cf_agg_combine, SERIALFUNC = cf_agg_serialize, DESERIALFUNC = cf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE cf_agg(anycompatible)
    IS 'a cuckoo filter of the keys, sized to them';

CREATE FUNCTION cf_agg_step(internal, anycompatible, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_agg_step(internal, anycompatible, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE cf_agg(key anycompatible, capacity float8) (
    SFUNC = cf_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = cf_agg_final,
    COMBINEFUNC = cf_agg_combine, SERIALFUNC = cf_agg_serialize, DESERIALFUNC = cf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE cf_agg(anycompatible, float8)
    IS 'a cuckoo filter of the keys, with this capacity';

CREATE FUNCTION cf_agg_step(internal, anycompatible, float8, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE SUPPORT filter_probe_support;
COMMENT ON FUNCTION cf_agg_step(internal, anycompatible, float8, float8)
    IS 'aggregate transition function';

CREATE AGGREGATE cf_agg(key anycompatible, capacity float8, error_rate float8) (
    SFUNC = cf_agg_step, STYPE = internal, SSPACE = 512, FINALFUNC = cf_agg_final,
    COMBINEFUNC = cf_agg_combine, SERIALFUNC = cf_agg_serialize, DESERIALFUNC = cf_agg_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE cf_agg(anycompatible, float8, float8)
    IS 'a cuckoo filter of the keys, with this capacity and error rate';

-- Equality of contents for each filter type, with the operator classes that
-- DISTINCT, GROUP BY and logical replication need. The order means nothing.
-- Calls are qualified: this runs as a superuser in a schema that others may write to.

DO $$
DECLARE
    c_function CONSTANT text := $c$
        CREATE FUNCTION %1$I(%2$s) RETURNS %3$s
            AS 'MODULE_PATHNAME', %4$L LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
        COMMENT ON FUNCTION %1$I(%2$s) IS %5$L $c$;
    filter_type text;
    pair text;
    op record;
BEGIN
    FOREACH filter_type IN ARRAY ARRAY['bloomfilter', 'cuckoofilter'] LOOP
        pair := pg_catalog.format('%1$I, %1$I', filter_type);

        FOR op IN
            SELECT * FROM (VALUES
                ('eq', '=', '=', '<>', 'eq', ', HASHES, MERGES', 'has the same contents'),
                ('ne', '<>', '<>', '=', 'neq', '', 'has other contents'),
                ('lt', '<', '>', '>=', 'scalarlt', '', 'sorts before'),
                ('le', '<=', '>=', '>', 'scalarle', '', 'sorts before or is equal'),
                ('gt', '>', '<', '<=', 'scalargt', '', 'sorts after'),
                ('ge', '>=', '<=', '<', 'scalarge', '', 'sorts after or is equal')
            ) AS ops (name, symbol, commutator, negator, estimator, joins, meaning)
        LOOP
            EXECUTE pg_catalog.format(c_function, pg_catalog.concat(filter_type, '_', op.name), pair, 'boolean',
                           pg_catalog.concat('filter_', op.name), op.meaning);
            EXECUTE pg_catalog.format($c$
                CREATE OPERATOR %3$s (
                    LEFTARG = %1$I, RIGHTARG = %1$I, FUNCTION = %1$s_%2$s, COMMUTATOR = %4$s,
                    NEGATOR = %5$s, RESTRICT = %6$ssel, JOIN = %6$sjoinsel %7$s);
                COMMENT ON OPERATOR %3$s (%1$I, %1$I) IS %8$L $c$,
                filter_type, op.name, op.symbol, op.commutator, op.negator, op.estimator,
                op.joins, op.meaning);
        END LOOP;

        EXECUTE pg_catalog.format(c_function, pg_catalog.concat(filter_type, '_cmp'), pair, 'integer',
                       'filter_cmp', 'B-tree comparison');
        EXECUTE pg_catalog.format(c_function, pg_catalog.concat(filter_type, '_hash'), filter_type, 'integer',
                       'filter_hash', 'hash of the contents');
        EXECUTE pg_catalog.format(c_function, pg_catalog.concat(filter_type, '_hash_extended'),
                       pg_catalog.concat(filter_type, ', bigint'), 'bigint',
                       'filter_hash_extended', 'seeded hash of the contents');
        EXECUTE pg_catalog.format($c$
            CREATE OPERATOR CLASS %1$s_ops DEFAULT FOR TYPE %1$I USING btree AS
                OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
                FUNCTION 1 %1$s_cmp(%1$I, %1$I);
            CREATE OPERATOR CLASS %1$s_ops DEFAULT FOR TYPE %1$I USING hash AS
                OPERATOR 1 =, FUNCTION 1 %1$s_hash(%1$I),
                FUNCTION 2 %1$s_hash_extended(%1$I, bigint);
            COMMENT ON OPERATOR CLASS %1$s_ops USING btree IS 'sorts filters';
            COMMENT ON OPERATOR FAMILY %1$s_ops USING btree IS 'sorts filters';
            COMMENT ON OPERATOR CLASS %1$s_ops USING hash IS 'hashes filters';
            COMMENT ON OPERATOR FAMILY %1$s_ops USING hash IS 'hashes filters' $c$, filter_type);
    END LOOP;
END $$;

-- Named Bloom filters: tables of small shards.

CREATE FUNCTION named_filter_guard() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION named_filter_guard() IS 'refuses the writes that would make a filter lose keys';

CREATE FUNCTION bf_reserve(
    name text, capacity float8 DEFAULT NULL, error_rate float8 DEFAULT NULL,
    key_type regtype DEFAULT NULL, if_not_exists boolean DEFAULT false)
    RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_reserve(text, float8, float8, regtype, boolean)
    IS 'creates a named filter; by default for 1,000,000 keys at an error rate of 0.01';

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
-- Keeping a named filter in step with a column.

CREATE FUNCTION bf_track(name regclass, source regclass, column_name text) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_track(regclass, regclass, text)
    IS 'adds a column''s keys to a named filter, now and on every later write; counts those now';

CREATE FUNCTION bf_untrack(name regclass, source regclass) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_untrack(regclass, regclass)
    IS 'stops tracking a table; false if it was not tracked';

CREATE FUNCTION bf_untrack(name regclass) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_untrack(regclass) IS 'stops tracking every table, and dropped ones too';

CREATE FUNCTION bf_track_key(name regclass, key anyelement) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION bf_track_key(regclass, anyelement)
    IS 'the condition of the triggers that bf_track makes';

-- A tracked table's writers call it, whatever the default privileges are.
GRANT EXECUTE ON FUNCTION bf_track_key(regclass, anyelement) TO PUBLIC;

CREATE FUNCTION bf_track_row() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_track_row() IS 'the function of the triggers that bf_track makes';

CREATE FUNCTION bf_track_ddl() RETURNS event_trigger
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bf_track_ddl()
    IS 'marks a tracked filter when a command lets rows past its trigger';

-- Each of these ALTER commands can rename a table or its column.
CREATE EVENT TRIGGER bloomfilter_before_ddl ON ddl_command_start
    WHEN TAG IN ('ALTER TABLE', 'ALTER INDEX', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW',
                 'ALTER FOREIGN TABLE', 'ALTER TYPE', 'ALTER SCHEMA',
                 'DROP TRIGGER', 'DROP TABLE', 'DROP SCHEMA')
    EXECUTE FUNCTION bf_track_ddl();
ALTER EVENT TRIGGER bloomfilter_before_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER bloomfilter_before_ddl IS 'notes which columns are tracked';

CREATE EVENT TRIGGER bloomfilter_after_ddl ON ddl_command_end
    WHEN TAG IN ('ALTER TABLE', 'ALTER INDEX', 'ALTER VIEW', 'ALTER MATERIALIZED VIEW',
                 'ALTER FOREIGN TABLE', 'ALTER TYPE', 'ALTER SCHEMA',
                 'DROP TRIGGER', 'DROP TABLE', 'DROP SCHEMA')
    EXECUTE FUNCTION bf_track_ddl();
ALTER EVENT TRIGGER bloomfilter_after_ddl ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER bloomfilter_after_ddl IS 'marks the filters that may now lack a key';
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
-- Filters in the format of Guava's BloomFilter.

CREATE FUNCTION bf_guava_contains(filter bytea, key anycompatible, funnel text) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE
    COST 4 SUPPORT filter_probe_support;
COMMENT ON FUNCTION bf_guava_contains(bytea, anycompatible, text)
    IS 'what Guava''s BloomFilter.mightContain says';

CREATE FUNCTION bf_guava_agg_step(internal, anycompatible, text, float8, float8) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_step(internal, anycompatible, text, float8, float8)
    IS 'aggregate transition function';

CREATE FUNCTION bf_guava_agg_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_serialize(internal) IS 'aggregate serial function';

CREATE FUNCTION bf_guava_agg_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_combine(internal, internal) IS 'aggregate combine function';

CREATE FUNCTION bf_guava_agg_final(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bf_guava_agg_final(internal) IS 'aggregate final function';

CREATE AGGREGATE bf_guava_agg(key anycompatible, funnel text, capacity float8, error_rate float8) (
    SFUNC = bf_guava_agg_step, STYPE = internal, SSPACE = 8192, FINALFUNC = bf_guava_agg_final,
    COMBINEFUNC = bf_guava_agg_combine, SERIALFUNC = bf_guava_agg_serialize,
    DESERIALFUNC = bf_agg_deserialize, PARALLEL = SAFE);
COMMENT ON AGGREGATE bf_guava_agg(anycompatible, text, float8, float8)
    IS 'the bytes that Guava''s BloomFilter.writeTo gives for the keys';

