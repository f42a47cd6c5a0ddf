-- Batch execution: where it applies, and that it has no observable effect.
-- test/server/test_batch_execution.py compares random queries.
\pset format unaligned
\pset tuples_only on
SET jit = off;
SET max_parallel_workers_per_gather = 0;

CREATE TABLE batch_keys AS
SELECT n AS id, n::bigint AS k, 'key ' || n AS name, n % 10 AS filter_id
FROM generate_series(1, 3000) n;
CREATE INDEX ON batch_keys (id);
CREATE TABLE batch_filter AS
SELECT bf_agg(k) AS f, cf_agg(k) AS cuckoo, bf_agg(name) AS names, bf_agg((k, name)) AS tuples,
       bf_guava_agg(k, 'long', 3000, 1e-6) AS guava
FROM batch_keys WHERE id % 100 = 0;
CREATE TABLE batch_filters AS
SELECT filter_id, bf_agg(n, 5000) AS f
FROM generate_series(0, 9) filter_id, generate_series(1, 5000) n GROUP BY filter_id;
VACUUM ANALYZE batch_keys, batch_filter, batch_filters;
\set f '(SELECT f FROM batch_filter)'

-- The first query of a connection has the nodes.
\connect
EXPLAIN (COSTS OFF) SELECT bf_agg(k) FROM batch_keys WHERE id % 2 = 0;
\connect
EXPLAIN (COSTS OFF) SELECT * FROM batch_keys, batch_filter WHERE f @> k;
SET jit = off;
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION batch_plan_nodes(query text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) ' || query INTO plan;
    RETURN QUERY SELECT jsonb_path_query(plan, 'strict $.** ? (exists (@."Node Type"))');
END $$;

-- The node, if it gives at least 2,900 of the 3,000 keys to a batch form.
CREATE FUNCTION batch_node(query text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(min(node->>'Custom Plan Provider'), 'none')
    FROM batch_plan_nodes(query) node WHERE (node->'Batched Keys')::int >= 2900
$$;

SELECT bf_reserve('batch_named', 3000, 0.01), cf_reserve('batch_named_cuckoo', 3000, 0.01);
SELECT bf_insert('batch_named', 1), cf_insert('batch_named_cuckoo', 1);
CREATE TABLE batch_indexed AS SELECT k FROM batch_keys WHERE id < 10;
CREATE INDEX batch_index ON batch_indexed USING bloomfilter (k);

SELECT call, batch_node(format('SELECT %s FROM batch_keys', call))
FROM unnest(ARRAY['bf_agg(k)', 'bf_agg(lower(name), 5000), count(*)', 'bf_agg((k, name))',
                  'cf_agg(k, 5000)', 'bf_guava_agg(k, ''long'', 5000, 0.01)',
                  'bf_agg(DISTINCT k)', 'bf_agg(k), sum(k)', 'bf_agg(k + random())']) call;

SELECT condition, batch_node('SELECT id FROM batch_keys, batch_filter WHERE ' || condition)
FROM unnest(ARRAY['f @> k', 'NOT k <@ cuckoo', 'f @> id * 2 + 1', 'names @> lower(name)',
                  'tuples @> (k, name)', 'bf_guava_contains(guava, k, ''long'')',
                  'bf_exists(''batch_named'', k)', 'cf_exists(''batch_named_cuckoo'', k)',
                  'bf_exists(''batch_index'', k)', 'id <> 5 AND f @> k', 'f @> abs(k)']) condition;

SELECT form, batch_node(replace(query, ':f', :'f')) FROM (VALUES
    ('a key that can fail, for all rows', 'SELECT count(*) FROM batch_keys WHERE :f @> abs(k)'),
    ('after a condition that can fail', 'SELECT id FROM batch_keys
                                         WHERE name LIKE ''key%'' AND :f @> k'),
    ('anti-join shortcut', 'SELECT id FROM batch_keys b WHERE NOT :f @> k
                            OR NOT EXISTS (SELECT FROM batch_keys WHERE id = b.k OFFSET 0)'),
    ('select list', 'SELECT :f @> k FROM batch_keys'),
    ('branch of a condition', 'SELECT id FROM batch_keys WHERE CASE WHEN id > 5 THEN :f @> k END'),
    ('branch of an output', 'SELECT max(CASE WHEN id > 5 THEN name || (f @> k) END)
                             FROM batch_keys, batch_filter'),
    ('left join', 'SELECT count(*) FILTER (WHERE f @> k)
                   FROM batch_keys LEFT JOIN batch_filter ON true'),
    ('grouped', 'SELECT filter_id, bool_or(f @> k) FROM batch_keys, batch_filter GROUP BY 1'),
    ('alternating filters', 'SELECT count(*) FILTER (WHERE f @> k)
                             FROM batch_keys JOIN batch_filters USING (filter_id)'),
    ('index scan', 'SELECT id FROM batch_keys WHERE NOT :f @> id ORDER BY id'),
    ('function scan', 'SELECT n FROM generate_series(1, 3000) n WHERE :f @> n'),
    ('field of a record', 'WITH records AS MATERIALIZED (SELECT (k, name) AS r FROM batch_keys)
                           SELECT bf_agg((r).f2) FROM records WHERE :f @> (r).f1'),
    ('delete', 'DELETE FROM batch_keys WHERE :f @> 0 - k')
) forms (form, query);

SET bloomfilter.enable_batch_scan = off;
SELECT batch_node('SELECT bf_agg(k) FROM batch_keys');
RESET bloomfilter.enable_batch_scan;

-- With no rows, an aggregate keeps its options.
SELECT bf_agg(k, 5000, 0.02) = bf_create(5000, 0.02) FROM batch_keys WHERE k < 0;

-- EXPLAIN ANALYZE counts the rows that bypass the executor.
SELECT node->>'Node Type', (node->'Actual Rows')::int, node->'Rows Removed by Filter'
FROM batch_plan_nodes('SELECT bf_agg(k) FROM batch_keys WHERE id % 3 = 0') node;
SELECT node->>'Node Type', (node->'Actual Rows')::int, node->'Rows Removed by Filter'
FROM batch_plan_nodes('SELECT FROM batch_keys WHERE ' || :'f' || ' @> k') node
WHERE node->>'Relation Name' IS DISTINCT FROM 'batch_filter';

-- A LIMIT reads little ahead, and a row that it does not reach raises no error.
SELECT (node->'Actual Rows')::int < 10
FROM batch_plan_nodes('SELECT FROM batch_keys WHERE NOT ' || :'f' || ' @> k LIMIT 2') node
WHERE node->>'Relation Name' = 'batch_keys';
SELECT count(*) FROM (SELECT FROM batch_keys WHERE NOT :f @> 7 / (id - 50) LIMIT 49) limited;
SELECT count(*) FROM (SELECT FROM batch_keys WHERE NOT :f @> 7 / (id - 50) LIMIT 50) limited;
SELECT count(*) FROM (SELECT FROM batch_keys WHERE 7 / (id - 50) < 9 AND NOT :f @> k LIMIT 49) limited;

-- A probe in a branch that no row reaches raises no error, and one beside a parameter is right.
SELECT count(*) FROM batch_keys WHERE CASE WHEN id < 0 THEN :f @> name ELSE true END;
SET plan_cache_mode = force_generic_plan;
PREPARE batch_count (bloomfilter, int) AS
SELECT count(*) FROM batch_keys WHERE CASE WHEN id > $2 THEN $1 @> k END;
EXECUTE batch_count (bf_add_all(NULL, ARRAY[500, 1500, 2500]), 1000);
DO $$
DECLARE
    keys bloomfilter := (SELECT f FROM batch_filter);
    min_id int := 1000;
BEGIN
    RAISE NOTICE '%', (SELECT sum((id > min_id AND keys @> k)::int) FROM batch_keys);
END $$;
RESET plan_cache_mode;

-- A key expression sees no row that row security hides.
CREATE FUNCTION batch_check_visible(k bigint) RETURNS bigint LANGUAGE plpgsql IMMUTABLE COST 0.1 AS $$
BEGIN
    ASSERT k % 3 > 0;
    RETURN k;
END $$;
CREATE ROLE regress_batch_reader;
GRANT SELECT ON batch_keys, batch_filter TO regress_batch_reader;
ALTER TABLE batch_keys ENABLE ROW LEVEL SECURITY;
CREATE POLICY visible ON batch_keys USING (abs(k) % 3 > 0);
SET ROLE regress_batch_reader;
SELECT count(*) FROM batch_keys WHERE :f @> batch_check_visible(k);
SELECT bf_agg(batch_check_visible(k)) @> 3000 FROM batch_keys;

-- The nodes check EXECUTE privileges.
RESET ROLE;
BEGIN;
REVOKE EXECUTE ON FUNCTION bf_agg(anycompatible) FROM PUBLIC;
SET LOCAL ROLE regress_batch_reader;
SELECT bf_agg(k) FROM batch_keys;
ROLLBACK;
BEGIN;
REVOKE EXECUTE ON FUNCTION bf_contains(bloomfilter, anycompatible) FROM PUBLIC;
SET LOCAL ROLE regress_batch_reader;
SELECT count(*) FILTER (WHERE :f @> k) FROM batch_keys;
ROLLBACK;

-- A volatile condition runs only for the rows that a LIMIT reaches.
CREATE TEMP SEQUENCE batch_calls;
SELECT id FROM batch_keys WHERE nextval('batch_calls') > 0 AND :f @> k LIMIT 2;
SELECT currval('batch_calls');

-- A volatile subquery on the inner side of a nested loop runs again for each outer row.
SET enable_material = off;
SELECT bf_agg(k) @> 1, count(f) FROM batch_keys
LEFT JOIN batch_filter ON (SELECT nextval('batch_calls') % 2 = 0 AND f IS NOT NULL);
RESET enable_material;

-- A cancel request takes effect at the next row, in a scan's condition and in a key.  These two
-- functions do not check for interrupts themselves.
CREATE FUNCTION pg_temp.cancel_backend(int) RETURNS boolean
    LANGUAGE internal STABLE AS 'pg_cancel_backend';
CREATE FUNCTION pg_temp.count_call(regclass) RETURNS bigint
    LANGUAGE internal STABLE AS 'nextval_oid';
SELECT format('CASE WHEN pg_temp.count_call(%s + 0 * id) < 5 THEN true '
              'ELSE pg_temp.cancel_backend(pg_backend_pid()) END',
              'batch_calls'::regclass::oid) AS cancel_at_fifth_row \gset
SELECT setval('batch_calls', 1, false);
SELECT bf_agg(k) FROM batch_keys WHERE :cancel_at_fifth_row;
SELECT currval('batch_calls'), setval('batch_calls', 1, false);
SELECT bf_agg(:cancel_at_fifth_row) FROM batch_keys;
SELECT nextval('batch_calls') - 1;

-- WHERE CURRENT OF finds its row in an inheritance tree.
CREATE TABLE batch_pairs AS SELECT id, k FROM batch_keys;
CREATE TABLE batch_child () INHERITS (batch_pairs);
INSERT INTO batch_child VALUES (0, 0);
ANALYZE batch_pairs;
BEGIN;
DECLARE pairs CURSOR FOR SELECT id, :f @> k FROM batch_pairs;
MOVE 100 IN pairs;
DELETE FROM batch_pairs WHERE CURRENT OF pairs RETURNING id;
COMMIT;
DROP TABLE batch_child, batch_pairs;

-- A cursor changes direction, and WHERE CURRENT OF finds its row, over each kind of scan.
CREATE PROCEDURE batch_test_cursor(order_by text) LANGUAGE plpgsql AS $$
DECLARE
    rows refcursor;
    ids int[] := '{}';
    current_id int;
BEGIN
    OPEN rows SCROLL FOR EXECUTE
        'SELECT id FROM batch_keys WHERE (SELECT f FROM batch_filter) @> id ' || order_by;
    MOVE FORWARD 11 IN rows;
    UPDATE batch_keys SET name = 'current' WHERE CURRENT OF rows RETURNING id INTO current_id;
    ids := ids || current_id;
    FETCH PRIOR FROM rows INTO current_id;
    ids := ids || current_id;
    FETCH RELATIVE 5 FROM rows INTO current_id;
    ids := ids || current_id;
    FETCH LAST FROM rows INTO current_id;
    RAISE NOTICE '%', ids || current_id;
    CLOSE rows;
    ROLLBACK;
END $$;
CALL batch_test_cursor('');
SET enable_sort = off;
CALL batch_test_cursor('ORDER BY id');
RESET enable_sort;

-- Large keys are processed a few at a time.
SELECT bf_agg((repeat(name, 3000), k)) @> (repeat('key 600', 3000), 600::bigint),
       bf_agg(repeat(name, 3000)) @> repeat('key 600', 3000)
FROM batch_keys WHERE id % 5 = 0;

DROP PROCEDURE batch_test_cursor;
DROP TABLE batch_keys, batch_filter, batch_filters, batch_indexed, batch_named, batch_named_cuckoo;
DROP FUNCTION batch_node, batch_plan_nodes, batch_check_visible;
DROP ROLE regress_batch_reader;
