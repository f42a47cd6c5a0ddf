-- cf_agg, under every plan.

-- Keys 1 to 150,000; every tenth three times; key 1 a further 5,000 times; and NULLs.
CREATE TABLE events AS
SELECT generate_series(1, 150000) AS k
UNION ALL SELECT generate_series(10, 150000, 10) FROM generate_series(1, 2)
UNION ALL SELECT 1 FROM generate_series(1, 5000)
UNION ALL SELECT NULL FROM generate_series(1, 10);
ANALYZE events;

CREATE VIEW built AS
SELECT cf_agg(k) AS self_sized, cf_agg(k, 2e5, 0.001) AS within, cf_agg(k, 100, 0.05) AS overrun
FROM events;
SET max_parallel_workers_per_gather = 0;
CREATE TABLE serial AS SELECT * FROM built;

-- Every copy is counted, at the declared rate, and removing the odd keys loses no even one.
SELECT name, capacity, cardinality,
       (SELECT bool_and(cf_count(f, k) >= n)
        FROM (SELECT k, count(*) AS n FROM events WHERE k IS NOT NULL GROUP BY k) e) AS all_counted,
       (SELECT avg((f @> -k)::int) FROM generate_series(1, 200000) k) <= error_rate AS holds_rate,
       (SELECT bool_and((SELECT cf_remove_all(f, ARRAY(SELECT k FROM events WHERE k % 2 = 1))) @> k)
        FROM events WHERE k % 2 = 0) AS keeps_the_rest
FROM serial,
     LATERAL (VALUES ('self_sized', self_sized), ('within', within), ('overrun', overrun)) v (name, f),
     cf_info(f);

-- The bytes depend neither on the order of the rows nor on the workers.
SELECT cf_agg(k, 2e5, 0.001 ORDER BY k DESC) = (SELECT within FROM serial) AS same FROM events;
SET max_parallel_workers_per_gather = 3;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT * FROM built;
CREATE TABLE parallel AS SELECT * FROM built;
SELECT parallel = serial AS same FROM (TABLE parallel) parallel, (TABLE serial) serial;

-- Partial states that are combined: with counts, without, with only NULLs, and empty.
SET max_parallel_workers_per_gather = 0;
SET enable_partitionwise_aggregate = on;
CREATE TABLE parted (part int, k int) PARTITION BY LIST (part);
CREATE TABLE part1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE part2 PARTITION OF parted FOR VALUES IN (2);
CREATE TABLE part3 PARTITION OF parted FOR VALUES IN (3);
CREATE TABLE part4 PARTITION OF parted FOR VALUES IN (4);
INSERT INTO parted SELECT CASE WHEN k IS NULL THEN 1 WHEN k % 10 < 2 THEN 2 ELSE 3 END, k FROM events;
ANALYZE parted;
EXPLAIN (COSTS OFF) SELECT cf_agg(k, 2e5, 0.001) FROM parted;
SELECT cf_agg(k, 2e5, 0.001) = (SELECT within FROM serial) AS same FROM parted;

-- Past its capacity it has the bytes of the serial plan too, and so the same rate.
SELECT cf_agg(k, 100, 0.05) = (SELECT overrun FROM serial) AS same FROM parted;

-- Hashes that arrive in ascending order, and overflow a table, do not raise the rate.
SELECT (SELECT avg((f @> -k)::int) FROM generate_series(1, 100000) k) AS measured, current_error_rate,
       cf_contains_all(f, ARRAY(SELECT generate_series(1, 40000))) AS all_found
FROM cf_add_all((SELECT cf_agg(k, 10000) FROM generate_series(1, 5000) k),
                ARRAY(SELECT k FROM generate_series(5001, 40000) k
                      ORDER BY get_byte(cf_add(NULL, k)::bytea, 55))) f,
     cf_info(f) \gset
SELECT :'all_found' AS all_found, :measured <= 0.01 AS holds_rate,
       abs(:measured - :current_error_rate) < 0.001 AS estimate_agrees;

-- With no capacity, it sizes itself to the data.
SELECT capacity, layers FROM cf_info((SELECT cf_agg(k) FROM generate_series(1, 1100000) k));

-- No rows give an empty filter, and NULL keys one with the explicit options.
SELECT cf_agg(k) = cf_create() AS no_rows FROM events WHERE false;
SELECT cf_agg(k, 10, 0.1) = cf_create(10, 0.1) AS only_nulls FROM events WHERE k IS NULL;

-- As a window function, each row sees its own frame.
SELECT k, cf_count(cf_agg(k) OVER (ORDER BY n), 7) AS so_far,
       cf_count(cf_agg(k, 2) OVER (ORDER BY n ROWS 1 PRECEDING), 7) AS in_last_two
FROM unnest(ARRAY[7, 7, 8, NULL, 7]) WITH ORDINALITY t (k, n);
SELECT bool_and(f @> k AND f @> 1 AND (cf_info(f)).cardinality = k) AS across_growth
FROM (SELECT k, cf_agg(k, 50) OVER (ORDER BY k) AS f FROM generate_series(1, 300) k) running;

-- Small groups are small, whatever the capacity.
SELECT max(pg_column_size(f)) < 100 AS are_small
FROM (SELECT cf_agg(k, 1e8) AS f FROM generate_series(1, 30000) k GROUP BY k % 10000) groups;

SELECT cf_agg(k, k) FROM generate_series(1, 2) k;
SELECT cf_agg(1, 1e9);

DROP VIEW built;
DROP TABLE events, serial, parallel, parted;
