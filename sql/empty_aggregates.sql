-- An aggregate over no rows keeps its constant and parameter arguments, under every plan.
\pset format unaligned
\pset tuples_only on
SET jit = off;

CREATE TABLE empty_input (k bigint, n int, f bloomfilter) PARTITION BY LIST (k);
CREATE TABLE empty_input_1 PARTITION OF empty_input FOR VALUES IN (1) WITH (parallel_workers = 1);
CREATE TABLE empty_input_2 PARTITION OF empty_input DEFAULT WITH (parallel_workers = 1);
CREATE FUNCTION pg_temp.explain_query(query text, OUT plan text) LANGUAGE plpgsql AS $$
BEGIN EXECUTE 'EXPLAIN (FORMAT yaml) ' || query INTO plan; END $$;

-- The comparison is of the text form, which includes whether an option is explicit.
CREATE VIEW keeps_options AS
SELECT bf_agg(k, 2e6, 1e-6)::text = bf_create(2e6, 1e-6)::text AS both_options,
       bf_agg(k, 500)::text = bf_create(500)::text AS capacity_only,
       bf_agg(k)::text = bf_create()::text AS no_options,
       bf_agg(k, n, 1e-4)::text = bf_create(NULL, 1e-4)::text AS capacity_in_column,
       bf_agg(k, (SELECT 70), 1e-3)::text = bf_create(70, 1e-3)::text AS subquery,
       bf_union_agg(f, 1e-5)::text = bf_create(NULL, 1e-5)::text AS union_rate,
       cf_agg(k, 2e6, 1e-6)::text = cf_create(2e6, 1e-6)::text AS cuckoo
FROM empty_input;
SET plan_cache_mode = force_generic_plan;
PREPARE with_parameters(int, float8, bigint) AS
SELECT bf_agg(k, $1 * 2, $2) = bf_create($1 * 2, $2) AND cf_agg(k, $1, $2) = cf_create($1, $2)
FROM empty_input WHERE k > $3;

-- Serial.
SET max_parallel_workers_per_gather = 0;
TABLE keeps_options;
EXECUTE with_parameters(10, 0.1, 0);
EXECUTE with_parameters(999, 1e-7, 0);

-- By partition.
SET enable_partitionwise_aggregate = on;
SET cpu_operator_cost = 0;
SET cpu_tuple_cost = 1;
DISCARD PLANS;
SELECT pg_temp.explain_query('TABLE keeps_options') ~ 'Finalize.*Append.*Partial';
TABLE keeps_options;
EXECUTE with_parameters(10, 0.1, 0);
RESET enable_partitionwise_aggregate;
RESET cpu_operator_cost;

-- Parallel.
SET max_parallel_workers_per_gather = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
DISCARD PLANS;
SELECT pg_temp.explain_query('TABLE keeps_options') ~ 'Finalize.*Gather.*Partial';
TABLE keeps_options;
EXECUTE with_parameters(999, 1e-7, 0);
RESET ALL;
SET jit = off;

-- A correlated subquery evaluates its parameters on each rescan.
SELECT bool_and((SELECT bf_agg(k, c, 0.1 / c) FROM empty_input) = bf_create(c, 0.1 / c))
FROM generate_series(1, 5) c;

-- Groups that FILTER leaves empty, with DISTINCT and ORDER BY, and in grouping sets.
SELECT g, (bf_info(bf_agg(DISTINCT k, 50, 1e-4) FILTER (WHERE g = 1))).error_rate,
       (cf_info(cf_agg(k, 60, 1e-5 ORDER BY -k) FILTER (WHERE false))).capacity
FROM generate_series(1, 9) k, mod(k, 2) g GROUP BY ROLLUP (g) ORDER BY g;

-- Each aggregate of a window keeps its own arguments for an empty frame.
SELECT k, (bf_info(bf_agg(k, 10) OVER w)).capacity, count(*) OVER w,
       (cf_info(cf_agg(k, 20) OVER w)).capacity, (bf_info(bf_agg(k, 10) OVER w)).cardinality,
       (bf_info(bf_agg(k, 30) FILTER (WHERE k > 1) OVER w)).capacity,
       (bf_info(bf_union_agg(bf_create(), 0.25) OVER w)).error_rate
FROM generate_series(1, 3) k WINDOW w AS (ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING);
SELECT (bf_info(bf_agg(k, 10) OVER ())).capacity,
       (bf_info(bf_agg(k, 40) FILTER (WHERE false) OVER ())).capacity
FROM generate_series(1, 1) k;

-- A volatile argument is not evaluated. An invalid constant raises its usual error.
CREATE TEMP SEQUENCE evaluations;
SELECT bf_agg(k, nextval('evaluations')) = bf_create() FROM empty_input;
SELECT is_called FROM evaluations;
SELECT bf_agg(k, 100, 7) FROM empty_input;

DROP VIEW keeps_options;
DROP TABLE empty_input;
