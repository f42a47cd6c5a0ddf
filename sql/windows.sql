-- A running bf_agg is replaced by a window function, with the same results.
\pset format unaligned
\pset tuples_only on
SET jit = off;

CREATE FUNCTION pg_temp.is_replaced(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT yaml) ' || query INTO plan;
    RETURN plan LIKE '%bf_running_agg%';
END $$;

-- Two partitions, with peers and NULL keys. Each has enough keys for a sparse layer.
CREATE TABLE window_rows AS
SELECT i AS id, i % 2 AS part, i / 7 AS peer_group, nullif(i % 701, 5) AS k FROM generate_series(1, 900) i;
SELECT bf_agg(k) @> 1 FROM window_rows;

-- FILTER prevents the replacement, which gives the aggregate's results to compare with.
CREATE FUNCTION pg_temp.compare(call text, frame text, OUT is_replaced boolean, OUT is_equal boolean)
LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT id, %s %s OVER (PARTITION BY part %s) AS f FROM window_rows';
BEGIN
    is_replaced := pg_temp.is_replaced(format(query, call, '', frame));
    EXECUTE format('SELECT bool_and(a.f = b.f) FROM (%s) a JOIN (%s) b USING (id)',
                   format(query, call, '', frame), format(query, call, 'FILTER (WHERE id > 0)', frame))
        INTO is_equal;
END $$;
SELECT call, frame, is_replaced, is_equal FROM (VALUES
    ('bf_agg(k)', 'ORDER BY id'),
    ('bf_agg(k)', 'ORDER BY peer_group'),
    ('bf_agg(k)', 'ORDER BY id DESC ROWS UNBOUNDED PRECEDING'),
    ('bf_agg(k::text, 500 + part)', 'ORDER BY peer_group GROUPS UNBOUNDED PRECEDING'),
    ('bf_agg((k, part), NULL, 1e-6)', 'ORDER BY id'),
    ('bf_agg(k)', 'ORDER BY id ROWS 3 PRECEDING'),
    ('bf_agg(k)', 'ORDER BY id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW'),
    ('bf_agg(k)', '')) cases (call, frame), pg_temp.compare(call, frame);

-- Evaluating an option reads the row again, which must not free a key that is passed by reference.
SELECT bool_and(f @> k), count(*)
FROM (SELECT k, bf_agg(k, 1000) OVER (ORDER BY n) AS f
      FROM (SELECT n, repeat(n::text, 300000) AS k FROM generate_series(1, 9) n OFFSET 0) long_keys) running;

-- A probe sees the keys up to its own row, and no later one.
CREATE VIEW window_filters AS SELECT k, bf_agg(k) OVER (ORDER BY k) AS f FROM generate_series(1, 20000) k;
SELECT pg_temp.is_replaced('SELECT FROM window_filters WHERE f @> k');
SELECT bool_and(f @> k AND f @> (k + 1) / 2 AND NOT f @> k + 1) FROM window_filters;

-- A result that is kept does not change with later rows.
SELECT array_agg(bf_cardinality(f) ORDER BY k) FROM (SELECT * FROM window_filters WHERE k % 5000 = 0 ORDER BY -k) kept;

-- The call can be repeated, sorted on, rescanned, or beside other window functions.
SELECT bf_agg(k) OVER w @> 2, bf_agg(k) OVER w @> 3 FROM generate_series(1, 3) k WINDOW w AS (ORDER BY k);
SELECT DISTINCT bf_agg(k) OVER (ORDER BY k) @> 2 FROM generate_series(1, 3) k ORDER BY 1;
SELECT (SELECT count(*) FROM (SELECT bf_agg(k) OVER (ORDER BY k) AS f FROM generate_series(1, n) k) w WHERE f @> 2)
FROM generate_series(1, 3) n;
SELECT row_number() OVER w, bf_cardinality(bf_agg(k) OVER w), bf_cardinality(bf_agg(k) OVER (ORDER BY -k))
FROM generate_series(1, 3) k WINDOW w AS (ORDER BY k) ORDER BY 1;

-- Options must be the same on every row, and privileges on bf_agg apply.
SELECT bf_agg(k, k) OVER (ORDER BY k) FROM generate_series(1, 2) k;
BEGIN;
CREATE ROLE regress_window_reader;
REVOKE EXECUTE ON FUNCTION bf_agg(anycompatible) FROM PUBLIC;
SET ROLE regress_window_reader;
SELECT bf_agg(k) OVER (ORDER BY k) FROM generate_series(1, 2) k;
ROLLBACK;

DROP VIEW window_filters;
DROP TABLE window_rows;
