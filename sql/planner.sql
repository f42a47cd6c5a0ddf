-- The planner's estimates for probes, and the paths that the extension adds.
CREATE SCHEMA planner;
SET search_path = planner, public;
SET max_parallel_workers_per_gather = 0;
SET work_mem = '64kB';

CREATE FUNCTION get_plan(query text, options text = '') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    explained jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s VERBOSE, FORMAT JSON) %s', options, query) INTO explained;
    RETURN explained -> 0 -> 'Plan';
END $$;
CREATE FUNCTION get_cost(query text) RETURNS float8 LANGUAGE sql
    AS $$ SELECT (get_plan(query) ->> 'Total Cost')::float8 $$;
CREATE FUNCTION has_materialize(plan jsonb) RETURNS boolean LANGUAGE sql
    AS $$ SELECT plan @? '$.**."Custom Plan Provider" ? (@ == "Filter Materialize")' $$;

CREATE TABLE stage AS SELECT generate_series(1, 10000) AS k;
CREATE TABLE big AS SELECT generate_series(9901, 110000) AS k;
CREATE UNIQUE INDEX ON big (k);
CREATE TABLE one AS SELECT bf_agg(k, 1.1e5, 1e-9) AS f FROM big;
CREATE TABLE many AS SELECT k % 4 AS id, bf_agg(k, 3e4, 1e-9) AS f FROM big GROUP BY 1;
CREATE TABLE arrays (a int[]);
CREATE TABLE parts (k int) PARTITION BY RANGE (k);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (5000);
CREATE TABLE high PARTITION OF parts DEFAULT;
INSERT INTO parts TABLE stage;
VACUUM ANALYZE stage, big, one, many, parts;

-- Every spelling of a probe is expected to pass one row in a hundred.
SELECT test, get_plan('SELECT FROM stage, one WHERE ' || test) -> 'Plan Rows' AS rows_of_10000
FROM unnest(ARRAY['f @> k', 'k <@ f', 'bf_contains(f, k)', '(TABLE one) @> k', 'NOT f @> k',
                  'bf_contains_all(f, ARRAY[k, -k])', 'bf_contains_any(f, ARRAY[k, -k])']) test;

SELECT test, get_plan('SELECT FROM stage WHERE ' || test) -> 'Plan Rows' AS rows_of_10000
FROM unnest(ARRAY['bf_guava_contains('''', k, ''long'')', 'bf_spark_contains('''', k)',
                  'bf_redis_contains('''', k)']) test;

SELECT get_cost('SELECT bf_contains_each(f, ARRAY[k, k, k, k]) FROM stage, one') >
       get_cost('SELECT bf_contains_each(f, ARRAY[k]) FROM stage, one') AS more_keys_cost_more,
       get_cost('SELECT f @> 1 FROM many') > get_cost('SELECT f @> id FROM many')
           AS fetches_cost_more;

SELECT get_cost('SELECT bf_contains_any(f, a) IN (SELECT k > 1 FROM stage) FROM one, arrays') > 0
    AS a_subplan_can_test_a_probe;

-- The anti-join shortcut is costed as cheap, never hashes the large table, and gives the same rows.
SET work_mem = '1GB';
SELECT source, fence, get_cost(query) < 2000 AS is_cheap,
       get_plan(query)::text NOT LIKE '%hashed%' AS uses_index,
       get_plan(query, 'ANALYZE,') ->> 'Actual Rows' LIKE '9900%' AS same_rows
FROM unnest(ARRAY['stage', 'parts', 'generate_series(1, 10000)']) source,
     unnest(ARRAY['', 'OFFSET 0']) fence,
     format('SELECT FROM %s s (k) WHERE NOT (TABLE one) @> s.k '
            'OR NOT EXISTS (SELECT FROM big WHERE big.k = s.k %s)', source, fence) query;
SELECT get_cost('SELECT FROM stage s WHERE NOT k < 0 '
            'OR NOT EXISTS (SELECT FROM big WHERE big.k = s.k OFFSET 0)') > 10000
    AS other_guards_get_no_discount;
SET work_mem = '64kB';

-- Filters that do not fit in work_mem go on the outer side, where each is read once.
SELECT get_plan('SELECT FROM stage JOIN many ON f @> k') -> 'Plans' -> 0 ->> 'Relation Name'
           AS outer_side,
       (SELECT count(*) FROM stage JOIN many ON f @> k) = 100 AS same_rows;

-- A computed filter that is larger than work_mem is never written to a file and read back.
CREATE VIEW computed AS SELECT bf_union_agg(f) AS f FROM one;
CREATE FUNCTION computed() RETURNS bloomfilter LANGUAGE plpgsql
    AS 'BEGIN RETURN (TABLE computed); END';
SELECT form, has_materialize(plan) AS is_materialized,
       (plan ->> 'Temp Read Blocks')::int < 100 AS read_once,
       (plan ->> 'Actual Rows')::numeric = 100 AS correct_rows
FROM (VALUES
    ('subquery', 'stage LEFT JOIN computed ON true WHERE (f @> k) IS NOT FALSE'),
    ('CTE', 'stage LEFT JOIN c ON true WHERE (f @> k) IS NOT FALSE'),
    ('function', 'stage LEFT JOIN computed() f ON true WHERE (f @> k) IS NOT FALSE'),
    ('anti join', 'stage WHERE NOT EXISTS (SELECT FROM c WHERE NOT f @> k)'),
    ('lateral', 'stage LEFT JOIN LATERAL (SELECT f @> k AS hit FROM c) l ON true '
                'WHERE hit IS NOT FALSE'),
    ('correlated', 'stage WHERE (SELECT f @> k FROM c)'),
    ('two levels down', 'stage WHERE (SELECT (SELECT f @> k FROM c))'),
    ('correlated, several rows', 'stage WHERE (SELECT f @> k FROM two WHERE id = k % 2)'),
    ('correlated function', 'stage WHERE (SELECT f @> k FROM computed() f)'),
    ('condition on no column', 'stage LEFT JOIN c ON true '
                               'WHERE (f @> k) IS NOT FALSE AND now() IS NOT NULL'),
    ('correlated condition', 'stage WHERE (SELECT true FROM c WHERE f @> k AND now() IS NOT NULL)')
) forms (form, tail),
get_plan('WITH c AS MATERIALIZED (TABLE computed), '
     'two AS MATERIALIZED (SELECT id, f FROM computed, generate_series(0, 1) id) '
     'SELECT FROM ' || tail, 'ANALYZE, BUFFERS,') plan;

SELECT NOT has_materialize(get_plan('SELECT FROM stage LEFT JOIN one ON f @> k'))
           AS stored_filter_unchanged,
       NOT has_materialize(get_plan('SELECT m FROM stage '
                                    'LEFT JOIN (SELECT max(k::text) m FROM big) b ON true'))
           AS other_queries_unchanged;

SET bloomfilter.enable_materialize = off;
SELECT NOT has_materialize(get_plan('SELECT FROM stage LEFT JOIN computed ON f @> k'))
       AND NOT has_materialize(get_plan('SELECT (SELECT f @> k FROM computed() f) FROM stage'))
    AS can_be_disabled;
RESET bloomfilter.enable_materialize;

-- The same holds for several filters, and no hash table gets copies of one.
CREATE VIEW quarters AS SELECT id, bf_union_agg(f) AS f FROM many GROUP BY id;
CREATE TABLE kinds AS SELECT generate_series(0, 99) AS kind;
ANALYZE kinds;
SELECT tail, (plan ->> 'Temp Written Blocks')::int < 100 AS no_copies
FROM unnest(ARRAY['true FROM stage WHERE EXISTS (SELECT FROM quarters WHERE f @> k)',
                  'f @> k FROM stage JOIN kinds ON kind = k % 100, computed']) tail,
     get_plan('SELECT ' || tail, 'ANALYZE, BUFFERS,') plan;

-- A merge join restores its position in the node, and not in a sort's file.
SET enable_hashjoin = off;
SET enable_nestloop = off;
SELECT has_materialize(plan) AS is_materialized,
       (plan ->> 'Temp Read Blocks')::int < 1000 AS read_once,
       (plan ->> 'Actual Rows')::numeric = 10000 AS correct_rows
FROM get_plan('SELECT id FROM stage LEFT JOIN (TABLE quarters OFFSET 0) q '
              'ON id / 2 = k % 2 AND f @> k', 'ANALYZE, BUFFERS,') plan;

-- That is also correct for groups that exceed the rows in memory, and on a rescan.
CREATE VIEW merged AS
SELECT n, (SELECT count(id) FROM (SELECT k FROM stage WHERE k <= n OFFSET 0) s
           LEFT JOIN (SELECT k AS id, bf_agg(k % 6) AS f FROM stage WHERE k <= 1800 GROUP BY k
                      OFFSET 0) g ON id % 3 = k % 3 AND f @> (k % 6)) AS match_count
FROM unnest('{12, 1, 0, 30}'::int[]) n;
SELECT has_materialize(get_plan('TABLE merged')) AS is_materialized,
       bool_and(match_count = 300 * n) AS correct_rows
FROM merged;
RESET enable_hashjoin;
RESET enable_nestloop;

-- Materialized rows are correct when there are none, when they spill, and when a scan stops early.
CREATE VIEW groups AS SELECT k % 400 AS id, bf_agg(k, 3e4, 1e-9) AS f FROM big GROUP BY 1;
CREATE VIEW matches AS
SELECT k, id FROM (SELECT k FROM stage WHERE k > 9800) s LEFT JOIN groups ON f @> k;
SELECT has_materialize(get_plan('TABLE matches')) AS is_materialized,
       count(*) = 200 AS each_row_once,
       bool_and(id IS NOT DISTINCT FROM CASE WHEN k > 9900 THEN k % 400 END) AS correct_groups
FROM matches;
CREATE VIEW unmatched AS
SELECT k FROM big WHERE k % 997 = 0 AND NOT EXISTS (SELECT FROM groups WHERE f @> k);
SELECT has_materialize(get_plan('TABLE unmatched')) AS is_materialized, count(*) = 0 AS all_matched
FROM unmatched;
SELECT count(*) = 10000 AND count(f @> k) = 0 AS no_filter_gives_nulls
FROM stage LEFT JOIN (SELECT f FROM computed WHERE f IS NULL) c ON true;

-- They are rebuilt when a parameter changes.
CREATE VIEW rescans AS
SELECT n, (SELECT count(*) FILTER (WHERE f @> k)
           FROM stage LEFT JOIN (SELECT bf_agg(k, 1e3, 1e-9) AS f FROM stage WHERE k <= n
                                 GROUP BY k % 2) c ON true) AS hits,
          (WITH c AS MATERIALIZED (SELECT bf_agg(k, 1e3, 1e-9) AS f FROM stage WHERE k <= n)
           SELECT count(*) FROM stage WHERE (SELECT f @> k FROM c)) AS cte_hits
FROM unnest('{5, 1, 0, 300}'::int[]) n;
SELECT has_materialize(get_plan('TABLE rescans')) AS is_materialized,
       bool_and(hits = n AND cte_hits = n) AS is_rebuilt
FROM rescans;

-- A cursor can go back, and outlive its transaction.
BEGIN;
DECLARE hits SCROLL CURSOR WITH HOLD FOR
    SELECT k, f @> k AS past_9900 FROM stage LEFT JOIN computed ON true;
FETCH ABSOLUTE 9901 hits;
FETCH PRIOR hits;
COMMIT;
FETCH LAST hits;
CLOSE hits;

-- Each parallel worker reads the filter, or materializes it.
SET max_parallel_workers_per_gather = 2;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0.001;
SET parallel_leader_participation = off;
SELECT form, plan @? '$.**."Workers Launched" ? (@ > 0)' AS is_parallel,
       has_materialize(plan) AS is_materialized,
       (plan ->> 'Actual Rows')::numeric = 100 AS correct_rows
FROM (VALUES
    ('subquery', 'stage WHERE (TABLE computed) @> k'),
    ('join', 'stage JOIN one ON f @> k'),
    ('many filters', 'stage JOIN many ON f @> k'),
    ('computed', 'stage LEFT JOIN computed ON true WHERE (f @> k) IS NOT FALSE')
) forms (form, tail), get_plan('SELECT FROM ' || tail, 'ANALYZE,') plan;
SELECT get_plan('SELECT FROM stage JOIN many ON f @> k') #>> '{Plans, 0, Plans, 0, Relation Name}'
    AS outer_side;
SET max_parallel_workers_per_gather = 0;

-- An UPDATE of a partitioned table can join to a computed filter.
WITH updated AS (UPDATE parts SET k = -k FROM computed WHERE f @> k RETURNING k)
SELECT count(*) = 100 AS updated_the_hits FROM updated;

-- A row security policy can probe a filter.
CREATE ROLE regress_planner_reader;
GRANT USAGE ON SCHEMA planner TO regress_planner_reader;
GRANT SELECT ON stage, one TO regress_planner_reader;
ALTER TABLE stage ENABLE ROW LEVEL SECURITY;
CREATE POLICY unseen ON stage USING (NOT (TABLE one) @> k);
SET ROLE regress_planner_reader;
SELECT count(*) = 9900 AS policy_hides_the_hits FROM stage;
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA planner CASCADE;
DROP ROLE regress_planner_reader;
