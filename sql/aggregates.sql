-- bf_agg and bf_union_agg lose no key and hold their rate under any plan.
\pset format unaligned
\pset tuples_only on
SET jit = off;

-- Whether a filter has the keys 1 to n, and false positives within 4 standard deviations of its rate.
CREATE FUNCTION pg_temp.has_keys_and_rate(f bloomfilter, n int) RETURNS boolean LANGUAGE sql AS $$
    SELECT bf_contains_all(f, ARRAY(SELECT generate_series(1, n)))
       AND count(*) <= allowed + 4 * sqrt(allowed)
    FROM (SELECT (bf_info(f)).error_rate * 100000 AS allowed) declared
    LEFT JOIN generate_series(-100000, -1) k ON f @> k GROUP BY allowed
$$;
CREATE FUNCTION pg_temp.plan_contains(query text, node text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT yaml) ' || query INTO plan;
    RETURN plan LIKE '%' || node || '%';
END $$;

-- No rows give an empty filter. NULL keys are skipped, but their options are kept.
SELECT bf_agg(1, 5, 0.1) = bf_create(5, 0.1) AND bf_union_agg(bf_create(5)) = bf_create() WHERE false;
SELECT bf_agg(NULL::int, 5, 0.1) = bf_create(5, 0.1) AND bf_union_agg(NULL::bloomfilter) = bf_create();
SELECT bf_agg(nullif(k, 2)) = bf_add_all(NULL, ARRAY[1, 3]) FROM generate_series(1, 3) k;
SELECT bf_agg(k, k) FROM generate_series(1, 2) k;

-- Duplicates cause no growth. Too many keys do, at the declared rate.
SELECT bf_agg(k % 900 + 1, 1000) = bf_agg(k, 1000) FILTER (WHERE k <= 900) FROM generate_series(1, 200000) k;
SELECT pg_temp.has_keys_and_rate(f, 200000) AND (bf_info(f)).layers > 1
FROM (SELECT bf_agg(k, 1000, 0.01) AS f FROM generate_series(1, 200000) k) built;

CREATE TABLE agg_rows (k int) PARTITION BY RANGE (k);
CREATE TABLE agg_empty PARTITION OF agg_rows FOR VALUES FROM (-10) TO (0);
CREATE TABLE agg_small PARTITION OF agg_rows FOR VALUES FROM (0) TO (1000);
CREATE TABLE agg_large PARTITION OF agg_rows DEFAULT;
INSERT INTO agg_rows SELECT generate_series(1, 220000) UNION ALL SELECT generate_series(1, 60000);
ANALYZE agg_rows;
CREATE VIEW agg_builds AS
SELECT bf_agg(k) AS sparse, bf_agg(k, NULL, 0.001) AS strict_sparse, bf_agg(k, 220000) AS sized,
       bf_agg(k, 2e6) AS exact
FROM agg_rows;
CREATE VIEW agg_overflows AS SELECT bf_agg(k, 44000) AS f FROM agg_rows;

-- With no capacity, or a sufficient one, the filter has one layer.
SET max_parallel_workers_per_gather = 0;
CREATE TABLE agg_serial AS TABLE agg_builds;
SELECT pg_temp.has_keys_and_rate(f, 220000) AND layers = 1
FROM agg_serial, unnest(ARRAY[sparse, strict_sparse, sized]) f, bf_info(f);

-- Parallel and partitionwise plans give the same bytes, and hold the rate past the capacity.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT pg_temp.plan_contains('TABLE agg_builds', 'Gather') AND pg_temp.plan_contains('TABLE agg_overflows', 'Gather');
SELECT (SELECT b FROM agg_builds b)::text = (SELECT s FROM agg_serial s)::text;
CREATE TABLE agg_overflowed AS TABLE agg_overflows;

-- A cached plan can have more workers than the setting allows by now.
SET plan_cache_mode = force_generic_plan;
PREPARE get_overflow_rate AS SELECT (bf_info(bf_agg(k, 44000))).current_error_rate <= 0.01 FROM agg_rows;
EXECUTE get_overflow_rate;
SET max_parallel_workers_per_gather = 0;
EXECUTE get_overflow_rate;

SET enable_partitionwise_aggregate = on;
SET cpu_operator_cost = 0;
SET cpu_tuple_cost = 1;
SELECT pg_temp.plan_contains('TABLE agg_builds', 'Partial');
SELECT (SELECT b FROM agg_builds b)::text = (SELECT s FROM agg_serial s)::text;
CREATE TABLE agg_thirds (k int) PARTITION BY HASH (k);
CREATE TABLE agg_third_0 PARTITION OF agg_thirds FOR VALUES WITH (MODULUS 3, REMAINDER 0);
CREATE TABLE agg_third_1 PARTITION OF agg_thirds FOR VALUES WITH (MODULUS 3, REMAINDER 1);
CREATE TABLE agg_third_2 PARTITION OF agg_thirds FOR VALUES WITH (MODULUS 3, REMAINDER 2);
INSERT INTO agg_thirds SELECT generate_series(1, 60000);
SELECT pg_temp.plan_contains('SELECT bf_agg(k, 15000) FROM agg_thirds', 'Partial');
SELECT pg_temp.has_keys_and_rate(bf_agg(k, 15000), 60000) FROM agg_thirds;
RESET ALL;
SET jit = off;
SELECT pg_temp.has_keys_and_rate(f, 220000) FROM agg_overflowed;

-- Grouping sets, and groups that spill.
SELECT bool_and(f = (SELECT bf_agg(k) FROM generate_series(1, 3000) k WHERE k % 3 = coalesce(g, k % 3)))
FROM (SELECT k % 3 AS g, bf_agg(k) AS f FROM generate_series(1, 3000) k GROUP BY ROLLUP (1)) sets;
SET work_mem = '64kB';
SET enable_sort = off;
SELECT bool_and(f @> g AND f @> g + 40000 AND bf_cardinality(f) = 5)
FROM (SELECT k % 10000 AS g, bf_agg(k) AS f FROM generate_series(0, 49999) k GROUP BY 1) groups;
RESET work_mem;
RESET enable_sort;

-- A window finishes one state many times, here across the change from exact hashes to other layers.
SELECT bool_and(running = (SELECT bf_agg(i, 300) FROM generate_series(1, k) i)
                AND sparse = (SELECT bf_agg(i) FROM generate_series(1, k) i)
                AND moving = (SELECT bf_agg(i) FROM generate_series(greatest(k - 2, 1), k) i))
FROM (SELECT k, bf_agg(k, 300) OVER w AS running, bf_agg(k) OVER w AS sparse,
             bf_agg(k) OVER (w ROWS 2 PRECEDING) AS moving
      FROM generate_series(1, 300) k WINDOW w AS (ORDER BY k)) windows;

-- The union of groups is the filter of the whole, also in parallel.
CREATE TABLE agg_parts WITH (parallel_workers = 2) AS
SELECT bf_agg(k, 60000, 0.01) AS f FROM generate_series(1, 50000) k GROUP BY least(k % 7, 3);
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SELECT pg_temp.plan_contains('SELECT bf_union_agg(f) FROM agg_parts', 'Gather');
SELECT (SELECT bf_union_agg(f) FROM agg_parts) = bf_agg(k, 60000, 0.01) FROM generate_series(1, 50000) k;

-- Exact inputs that exceed their capacity together hold the rate, also in parallel.
TRUNCATE agg_parts;
INSERT INTO agg_parts SELECT bf_agg(k, 10000) FROM generate_series(1, 60000) k GROUP BY k % 600;
CREATE TABLE agg_union AS SELECT bf_union_agg(f) AS f FROM agg_parts;
SELECT pg_temp.has_keys_and_rate(f, 60000) FROM agg_union;

-- Inputs with no capacity give the bytes of one build, whether they are exact or sparse.
TRUNCATE agg_parts;
INSERT INTO agg_parts SELECT bf_agg(k) FROM generate_series(1, 60000) k GROUP BY floor(k ^ 0.55);
SELECT count(DISTINCT (bf_info(f)).is_exact) = 2 FROM agg_parts;
SELECT (SELECT bf_union_agg(f) FROM agg_parts) = bf_agg(k) FROM generate_series(1, 60000) k;

-- The union of thirty inputs at a thirtieth of the rate is within it, and later keys keep it.
CREATE TEMP TABLE month AS
SELECT bf_union_agg(f, 0.01) AS f
FROM (SELECT bf_agg(k, 2000, 0.01 / 30) AS f FROM generate_series(1, 60000) k GROUP BY k % 30) days;
SELECT pg_temp.has_keys_and_rate(f, 60000) AND (bf_info(f)).error_rate = 0.01 FROM month;
SELECT pg_temp.has_keys_and_rate(bf_add_all(f, ARRAY(SELECT generate_series(60001, 300000))), 300000) FROM month;

DROP VIEW agg_builds, agg_overflows;
DROP TABLE agg_rows, agg_serial, agg_overflowed, agg_thirds, agg_parts, agg_union;
