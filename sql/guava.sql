-- test/server/test_interop.py compares bytes and results with Guava itself.
\set SHOW_CONTEXT never
CREATE TABLE guava_keys AS SELECT k::bigint FROM generate_series(-10000, 9999) k;
CREATE TABLE guava AS SELECT bf_guava_agg(k, 'long', 20000, 0.01) AS f FROM guava_keys;

-- Every key is found, and about 1% of the others.
SELECT bool_and(bf_guava_contains(f, k, 'long')) AS all_found,
       avg(bf_guava_contains(f, k + 20000, 'long')::int) BETWEEN 0.007 AND 0.013 AS rate_holds
FROM guava, guava_keys;

-- A key is read by its value, whatever its SQL type, and a bare literal is parsed.
CREATE DOMAIN guava_id AS integer;
SELECT bf_guava_contains(f, (-42)::smallint, 'long') AS from_smallint,
       bf_guava_contains(f, 42::guava_id, 'long') AS from_domain,
       bf_guava_contains(f, 42.00, 'long') AS from_numeric,
       bf_guava_contains(f, '-42', 'long') AS from_literal
FROM guava;

-- Trailing spaces count, as they do in Java.
SELECT bf_guava_contains(f, 'a ', 'string') AS found,
       NOT bf_guava_contains(f, 'a', 'string') AS other_key
FROM (SELECT bf_guava_agg('a ', 'string', 100, 0.01) AS f) built;

-- No rows give an empty filter of the size asked for, unless the funnel comes from a row.
PREPARE aggregate_no_rows (float8) AS
SELECT bf_guava_agg(k, 'long', $1, 0.01) = '\x0107000000010000000000000000' AS is_empty,
       bf_guava_agg(k, k::text, $1, 0.01) IS NULL AS is_null
FROM guava_keys WHERE k > 1e6;
SET plan_cache_mode = force_generic_plan;
EXECUTE aggregate_no_rows(5);
RESET plan_cache_mode;

-- NULL keys are skipped, and NULL options are the defaults.
SELECT bf_guava_agg(NULL::int, 'long', 5, 0.01) = '\x0107000000010000000000000000' AS is_empty,
       bf_guava_agg(1, 'long', NULL, NULL) = bf_guava_agg(1, 'long', 1e6, 0.01) AS defaults;
SELECT num_nulls(bf_guava_contains(NULL, 1, 'long'), bf_guava_contains(f, NULL::int, 'long'),
                 bf_guava_contains(f, 1, NULL)) = 3 AS all_null
FROM guava;

-- A window continues from a state that has been finalized.
SELECT bool_and(bf_guava_contains(f, k, 'long') AND bf_guava_contains(f, 1, 'long')
                AND NOT bf_guava_contains(f, k + 1, 'long')) AS has_preceding_keys
FROM (SELECT k, bf_guava_agg(k, 'long', 1000, 1e-6) OVER (ORDER BY k) AS f
      FROM generate_series(1, 100) k) running;

-- Parallel workers give the same bytes, also when some or all of them get no row.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 3;
ANALYZE guava_keys;
EXPLAIN (COSTS OFF) SELECT bf_guava_agg(k, 'long', 20000, 0.01) FROM guava_keys;
SELECT bf_guava_agg(k, 'long', 20000, 0.01) = (TABLE guava) AS same_bytes,
       bf_guava_contains(bf_guava_agg(k, 'long', 9, 0.01) FILTER (WHERE k = 7), 7, 'long')
           AS has_one_key,
       bf_guava_agg(k, 'long', 9, 0.01) FILTER (WHERE k > 1e6)
           = bf_guava_agg(NULL::int, 'long', 9, 0.01) AS is_empty
FROM guava_keys;

-- Too many keys give one warning, and none is lost. Duplicates give none.
SELECT bf_guava_contains(bf_guava_agg(k, 'long', 10000, 0.01), 7, 'long') AS found FROM guava_keys;
RESET ALL;
SELECT count(f) = 4 AS built
FROM (SELECT bf_guava_agg(k, 'long', 10, 0.01) AS f FROM guava_keys GROUP BY k & 3) groups;
SELECT bf_guava_agg(k & 511, 'long', 512, 0.01) IS NOT NULL AS built FROM guava_keys;

-- A filter that is too small for its rate gives one too.
SELECT bf_guava_agg(k, 'long', 10, 1e-5) IS NOT NULL AS built FROM generate_series(1, 10) k;

-- A union skips NULL, and has the bytes of one filter of all keys.
SELECT bf_guava_union_agg(f) = (TABLE guava) AS same_bytes,
       bf_guava_union_agg(f) FILTER (WHERE f IS NULL) IS NULL AS no_filter_is_null
FROM (SELECT NULL UNION ALL
      SELECT bf_guava_agg(k, 'long', 20000, 0.01) FROM guava_keys GROUP BY k & 3) parts (f);

-- It warns when the keys exceed the capacity by 8%.
SELECT bf_guava_contains(bf_guava_union_agg(f), 7, 'long') AS found
FROM (SELECT bf_guava_agg(k, 'long', 18500, 0.01) FROM guava_keys GROUP BY k & 3) parts (f);

-- It warns if the filters were each sized for only their own keys.
SELECT bf_guava_contains(bf_guava_union_agg(f), 7, 'long') AS found
FROM (SELECT bf_guava_agg(k, 'long', 5000, 0.01) FROM guava_keys GROUP BY k & 3) parts (f);

-- Filters that differ in strategy, hash count or size have no union.
SELECT bf_guava_union_agg(g) FROM guava, unnest(ARRAY[f, set_byte(f, 0, 0)]) g;
SELECT bf_guava_union_agg(g) FROM guava, unnest(ARRAY[f, set_byte(f, 1, 8)]) g;
SELECT bf_guava_union_agg(g) FROM guava, unnest(ARRAY[f, '\x0107000000010000000000000000']) g;
SELECT bf_guava_union_agg(g) FROM guava, unnest(ARRAY[f, substr(f, 1, 99)]) g;

-- A key that Java could not have passed to the funnel is an error.
SELECT bf_guava_agg(2147483648, 'integer', 10, 0.01);
SELECT bf_guava_contains(f, -2147483649, 'integer') FROM guava;
SELECT bf_guava_contains(f, 1.5, 'long') FROM guava;
SELECT bf_guava_contains(f, 1e19, 'long') FROM guava;
SELECT bf_guava_contains(f, 'x', 'long') FROM guava;
SELECT bf_guava_contains(f, 1::float8, 'long') FROM guava;
SELECT bf_guava_contains(f, 1, 'string') FROM guava;
SELECT bf_guava_contains(f, 'a'::char(3), 'string') FROM guava;
SELECT bf_guava_agg('\x00', 'bytes', 10, 0.01);

-- So are an invalid funnel, invalid options, and arguments that change.
SELECT bf_guava_contains(f, 1, 'Long') FROM guava;
SELECT bf_guava_agg(1, NULL, 10, 0.01);
\set VERBOSITY terse
SELECT bf_guava_agg(1, 'long', 10, 1);
SELECT bf_guava_agg(1, 'long', 1e9, 0.01);
SELECT bf_guava_agg(1, funnel, 10, 0.01) FROM unnest(ARRAY['long', 'integer']) funnel;
SELECT bf_guava_agg(1, 'long', capacity, 0.01) FROM generate_series(1, 2) capacity;
\set VERBOSITY default

-- An error for invalid bytes names the offset or the field.
CREATE FUNCTION get_guava_error(f bytea, OUT detail text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM bf_guava_contains(f, 1, 'long');
EXCEPTION WHEN invalid_binary_representation THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
END $$;
SELECT corruption, get_guava_error(bytes)
FROM guava, LATERAL (VALUES
    ('empty', ''::bytea),
    ('truncated header', substr(f, 1, 5)),
    ('truncated bits', substr(f, 1, length(f) - 1)),
    ('extra byte', f || '\x00'::bytea),
    ('strategy 2', set_byte(f, 0, 2)),
    ('no hash function', set_byte(f, 1, 0)),
    ('negative word count', set_byte(f, 2, 128)),
    ('no words', '\x010700000000'),
    ('a bloomfilter', bf_create()::bytea)) corrupted (corruption, bytes);
SELECT bf_guava_contains('\xaced00057372', 1, 'long');

DROP FUNCTION get_guava_error;
DROP DOMAIN guava_id;
DROP TABLE guava, guava_keys;
