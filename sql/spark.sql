-- sql/guava.sql tests the code that the formats share.
\set SHOW_CONTEXT never
CREATE TABLE spark_keys AS
SELECT k, k * 461168601842738 - 4611686018427387903 AS integer_key,
       repeat('é', k % 4) || repeat('€', k % 3) || k || repeat(' ', k % 2) AS text_key
FROM generate_series(1, 20000) k;

-- Spark 4.1.2's filters of the first 20 keys, with capacity 20 at 1%, and the count and the sum
-- of the k for which mightContain returned true.
CREATE TABLE spark_filters (version int, has_seed bool, key_type text, expected text, f bytea);
INSERT INTO spark_filters VALUES
    (1, false, 'bigint', '530 5020743',
     '\x000000010000000700000003d9deb66c9ba6c7be6eb5f50d17e6eb7b4c398361ec674f5c'),
    (1, false, 'text', '219 2094246',
     '\x00000001000000070000000344f3ca3035f59df3aff7674a64428c0e5747bf85931d9c01'),
    (2, false, 'bigint', '423 4004535',
     '\x00000002000000070000000000000003bd9ca7c1d1816f7ac174505141ca9fd9cd455545e358f553'),
    (2, false, 'text', '286 2640406',
     '\x00000002000000070000000000000003863e00a8eca33ca00b6ce6722ba50a6be17db267e29b143c'),
    (2, true, 'bigint', '370 3549571',
     '\x0000000200000007deadbeef00000003ac76ddfc105d26369a5338c1d335461b3a19a26579955d54'),
    (2, true, 'text', '437 4137413',
     '\x0000000200000007deadbeef000000036a25e33fc63a43ef909a71afe001ea0ab2c24b13fe645e6e');

SELECT version, has_seed, key_type, expected = count(*) || ' ' || sum(k) AS matches_spark
FROM spark_filters, spark_keys
WHERE CASE key_type WHEN 'bigint' THEN bf_spark_contains(f, integer_key)
                    ELSE bf_spark_contains(f, text_key) END
GROUP BY version, has_seed, key_type, expected ORDER BY 1, 2, 3;

SET client_min_messages = error;
SELECT version, key_type,
       f = CASE key_type WHEN 'bigint' THEN bf_spark_agg(integer_key, 20, 0.01, version)
                         ELSE bf_spark_agg(text_key, 20, 0.01, version) END AS has_spark_bytes
FROM spark_filters, spark_keys WHERE k <= 20 AND NOT has_seed
GROUP BY version, key_type, f ORDER BY 1, 2;
RESET client_min_messages;

-- The default version is 2. Every integer type is a long, and text is its UTF-8 bytes.
SELECT bf_spark_agg(7, 99, 0.01) = bf_spark_agg(7, 99, 0.01, 2) AS default_version,
       bf_spark_agg(7, 99, 0.01) = bf_spark_agg(7, 99, 0.01, NULL) AS null_version,
       bf_spark_agg((-7)::smallint, 99, 0.01) = bf_spark_agg((-7)::bigint, 99, 0.01) AS widened,
       bf_spark_agg('é', 99, 0.01) = bf_spark_agg('\xc3a9'::bytea, 99, 0.01) AS text_is_utf8;

-- No rows give an empty filter with the arguments' size and version.
SELECT bf_spark_agg(k, 5, 0.01, 1) = '\x00000001 00000007 00000001 0000000000000000' AS is_empty
FROM spark_keys WHERE k < 0;

-- The union of partial filters has the bytes of one filter of all keys, also in parallel.
CREATE TABLE spark_parts AS
SELECT bf_spark_agg(text_key, 20000, 0.01) AS f FROM spark_keys GROUP BY k % 5;
CREATE VIEW spark_union AS
SELECT (SELECT bf_spark_union_agg(f) FROM spark_parts)
       = (SELECT bf_spark_agg(text_key, 20000, 0.01) FROM spark_keys) AS same_bytes;
TABLE spark_union;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
TABLE spark_union;
RESET ALL;

-- Filters that differ in version or seed have no union.
SELECT bf_spark_union_agg(f) FROM spark_filters WHERE NOT has_seed;
SELECT bf_spark_union_agg(f) FROM spark_filters WHERE version = 2;

-- A filter that is too small for its rate gets a warning.
SELECT bf_spark_agg(k, 10, 1e-5) IS NOT NULL AS is_built FROM generate_series(1, 10) k;

-- Invalid arguments.
SELECT bf_spark_agg(1, 10, 0.01, 3);
SELECT bf_spark_agg(1, 10, 0.01, version) FROM generate_series(1, 2) version;
SELECT bf_spark_agg(1.0, 10, 0.01);
SELECT bf_spark_contains(f, gen_random_uuid()) FROM spark_filters;

-- An error for invalid bytes names the offset or the field.
SELECT bf_spark_contains('\x00000002 00000007 00000000 0000', 1);
SELECT bf_spark_contains('\x00000003 00000007 00000001 0000000000000000', 1);
SELECT bf_spark_contains('\x00000001 00000000 00000001 0000000000000000', 1);
SELECT bf_spark_contains('\x00000002 00000007 00000000 00000000', 1);
SELECT bf_spark_union_agg('\x00000001 00000007 00000002 0000000000000000');

DROP VIEW spark_union;
DROP TABLE spark_keys, spark_filters, spark_parts;
