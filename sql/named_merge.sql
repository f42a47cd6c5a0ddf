-- bf_merge_filters keeps every key of both filters, from filter rows and from key rows.
SELECT bf_reserve('target', 50000, 0.01), bf_reserve('source', 50000, 0.01);
SELECT count(bf_insert('source', k)) FROM generate_series(1, 10000) k;
SELECT count(*) > 0 AS has_key_rows FROM source WHERE part < 0;
SELECT bf_merge_filters('target', 'source');
SELECT cardinality(bf_insert_each('target', ARRAY(SELECT generate_series(10001, 30000))));
SELECT cardinality(bf_insert_each('source', ARRAY(SELECT generate_series(25001, 50000))));
SELECT bf_merge_filters('target', 'source'), bf_merge_filters('target', 'target');
SELECT bool_and(bf_exists('target', k)) AS all_found, avg(bf_exists('target', -k)::int) < 0.01 AS holds_rate
FROM generate_series(1, 50000) k;

-- Keys that both filters hold are counted once.
SELECT bf_reserve('original', 10000, 1e-6), bf_reserve('replica', 10000, 1e-6);
SELECT count(bf_insert('original', k)) FROM generate_series(1, 300) k;
SELECT bf_merge_filters('replica', 'original'), bf_merge_filters('original', 'replica');
SELECT cardinality FROM bf_stats('original');

-- A union beyond the capacity warns, and loses no key.
TRUNCATE source;
SELECT cardinality(bf_insert_each('source', ARRAY(SELECT generate_series(50001, 100000))));
\set VERBOSITY sqlstate
SELECT bf_merge_filters('target', 'source');
\set VERBOSITY default
SELECT bool_and(bf_exists('target', k)) AS all_found FROM generate_series(1, 100000) k;

-- Sliding windows merge too.
SELECT bf_reserve('recent', 50000, 0.01, ttl => '1 hour'), bf_reserve('recent_2', 50000, 0.01, ttl => '60 minutes');
SELECT count(bf_insert('recent_2', k)) FROM generate_series(1, 5000) k;
SELECT bf_merge_filters('recent', 'recent_2');
SELECT bool_and(bf_exists('recent', k)) AS all_found FROM generate_series(1, 5000) k;

-- Any other pair is an error.
SELECT bf_reserve('words', 50000, 0.01, 'text'), bf_reserve('larger', 60000, 0.01), cf_reserve('counted');
SELECT bf_merge_filters('target', 'words');
\set VERBOSITY terse
SELECT bf_merge_filters('target', 'larger');
SELECT bf_merge_filters('target', 'recent');
SELECT bf_merge_filters('target', 'counted');
SELECT bf_merge_filters('target', NULL);

DROP TABLE target, source, recent, recent_2, words, larger, counted, original, replica;
