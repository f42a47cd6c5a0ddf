-- cuckoofilter values: adding, counting, removing, growing and limits.
\set SHOW_CONTEXT never

CREATE FUNCTION pg_temp.generate_keys(first int, last int, step int DEFAULT 1) RETURNS int[]
LANGUAGE sql AS 'SELECT ARRAY(SELECT generate_series(first, last, step))';
CREATE FUNCTION pg_temp.contains_all(filter cuckoofilter, keys int[]) RETURNS boolean
LANGUAGE sql AS 'SELECT bool_and(filter @> k) FROM unnest(keys) k';
CREATE FUNCTION pg_temp.measure_rate(filter cuckoofilter) RETURNS float8
LANGUAGE sql AS 'SELECT avg((filter @> -k)::int) FROM generate_series(1, 100000) k';

-- An empty filter is small, whatever its capacity.
SELECT * FROM cf_info(cf_create());
SELECT * FROM cf_info(cf_create(1e8, 1e-6, key_type => 'uuid'));

-- A key added twice has two copies, and is absent once both are removed.
SELECT cf_count(f, 7) AS added_twice, cf_count(cf_remove(f, 7), 7) AS removed_once,
       cf_remove_all(f, ARRAY[7, 7]) @> 7 AS removed_twice, 8 <@ f AS other_key,
       cf_remove(f, 9) = f AS absent_key_changes_nothing
FROM cf_add(cf_add_all(cf_create(100), ARRAY[7, 8]), 7) f;

-- NULL never loses a key, and a missing filter is never reported as "absent".
SELECT cf_add(f, NULL::int) = f AS add_null, cf_add_all(f, NULL::int[]) = f AS add_null_array,
       cf_remove(f, NULL::int) = f AS remove_null, cf_remove_all(f, ARRAY[NULL, 2]) = f AS skipped,
       cf_add(NULL, 1) = f AS starts_default, cf_remove(NULL, 1) IS NULL AS stays_null,
       (f @> NULL::int) IS NULL AND cf_contains(NULL, 1) IS NULL AND cf_count(NULL, 1) IS NULL
           AS probes_are_null
FROM cf_add_all(cf_create(), ARRAY[1, NULL]) f;

-- Keys follow the rules of bloomfilter, in a removal too.
SELECT f @> 42.0 AS same_number, f @> '42' AS literal, cf_remove(f, '42') @> 42 AS removed
FROM cf_add(NULL, 42::bigint) f;
SELECT cf_remove(cf_add(NULL, 'a'::text), 1);
SELECT (cf_info(cf_remove(cf_create(), 1))).key_type IS NULL AS removal_gives_no_type;

-- The array probes answer as the probe does for each element, on flat and expanded values.
SELECT cf_contains_each(f, ARRAY[[1, NULL], [3, 2]]) AS each_key,
       cf_contains_each(cf_remove(f, 1), ARRAY[1, 2]) AS expanded,
       cf_contains_all(f, ARRAY[1, 2]) AS all_present, cf_contains_all(f, ARRAY[1, 3]) AS one_absent,
       cf_contains_any(f, ARRAY[3, 2]) AS one_present, cf_contains_any(f, '{}'::int[]) AS no_keys,
       cf_contains_any(f, ARRAY[3, NULL]) IS NULL AND cf_contains_all(f, ARRAY[1, NULL]) IS NULL
           AS null_is_unknown
FROM (SELECT cf_agg(k) AS f FROM generate_series(1, 2) k) built;
SELECT cf_contains_each(cf_add(NULL, 1), ARRAY[now()]);

-- Grown in ten steps, a filter holds its rate.  Removing half of its keys loses none of the rest.
CREATE TABLE grown (rate float8, bucket_size int, max_iterations int, expansion int, f cuckoofilter);
INSERT INTO grown
SELECT *, cf_create(64, column1, column2, column3, column4)
FROM (VALUES (0.5, 4, 500, 1), (0.01, 4, 500, 2), (0.01, 1, 65535, 1), (0.05, 255, 1, 3),
             (1e-9, 4, 20, 2)) settings;
DO $$ BEGIN
    FOR i IN 0..9 LOOP
        UPDATE grown SET f = cf_add_all(f, pg_temp.generate_keys(i * 2000 + 1, i * 2000 + 2000));
    END LOOP;
END $$;
SELECT rate, bucket_size, (cf_info(f)).layers > 2 AS has_grown, (cf_info(f)).cardinality,
       pg_temp.measure_rate(f) <= rate AS holds_rate,
       pg_temp.contains_all(cf_remove_all(f, pg_temp.generate_keys(1, 20000, 2)), pg_temp.generate_keys(2, 20000, 2))
           AS keeps_the_rest,
       (cf_info(cf_remove_all(f, pg_temp.generate_keys(1, 20000)))).bytes AS bytes_when_emptied
FROM grown ORDER BY 1, 2;

-- A stored filter gives the same answers by slices, one statement each, as it does in memory.
CREATE TABLE large AS
SELECT cf_add_all(cf_agg(k, 2e5, 1e-4), array_fill(5, ARRAY[300]) || pg_temp.generate_keys(200001, 220000)) AS f
FROM generate_series(1, 200000) k;
SELECT cf_count(f, 5) AS hot FROM large;
SELECT f @> 199999 AS in_table FROM large;
SELECT f @> 219999 AS in_exact_layer FROM large;
SELECT f @> -1 AS absent FROM large;
SELECT layers, pg_temp.contains_all(f, pg_temp.generate_keys(1, 220000)) AS all_found FROM large, cf_info(f);
SELECT cf_contains_each(f, keys) = ARRAY(SELECT f @> k FROM unnest(keys) k) AS array_probe_agrees
FROM large, (VALUES (ARRAY[5, -1, 219999]), (pg_temp.generate_keys(-50000, 250000, 7))) v (keys);

-- With no expansion, a full filter raises an error and is unchanged.  A removal frees a slot.
DO $$
DECLARE
    f cuckoofilter := cf_add_all(cf_create(1000, expansion => 0), pg_temp.generate_keys(1, 999));
    original bytea := f;
BEGIN
    BEGIN
        f := cf_add_all(f, ARRAY[1000, 1001]);
    EXCEPTION WHEN program_limit_exceeded THEN
        RAISE NOTICE 'rejected; unchanged: %', f::bytea = original;
    END;
    f := cf_remove(f, 1);
    f := cf_add_all(f, ARRAY[1000, 1001]);
    RAISE NOTICE 'all found: %', pg_temp.contains_all(f, pg_temp.generate_keys(2, 1001));
    f := cf_add(f, 1);
END $$;

-- A hot key takes one count, also in a filter that may not grow.
SELECT cf_count(f, 42), (cf_info(f)).bytes
FROM cf_add_all(cf_create(10, expansion => 0), array_fill(42, ARRAY[100000])) f;

-- A variable that is changed key by key is correct at each step, and its copies are independent.
DO $$
DECLARE
    f cuckoofilter := cf_create(50, 1e-6);
    copy cuckoofilter;
BEGIN
    FOR k IN 1..1500 LOOP
        f := cf_add(f, k);
        ASSERT f @> k;
        IF k % 3 = 0 THEN
            copy := f;
            f := cf_remove(f, k - 1);
            ASSERT copy @> k - 1 AND NOT f @> k - 1;
        END IF;
    END LOOP;
    RAISE NOTICE 'keys: %, all found: %', (cf_info(f)).cardinality,
        pg_temp.contains_all(f, pg_temp.generate_keys(1, 1500, 3) || pg_temp.generate_keys(3, 1500, 3));
END $$;

-- Settings out of range, and a value that would be too large, raise an error at once.
SELECT cf_create(bucket_size => 0);
SELECT cf_create(bucket_size => 256);
SELECT cf_create(max_iterations => 0);
SELECT cf_create(max_iterations => 65536);
SELECT cf_create(expansion => -1);
SELECT cf_create(100, 0.6);
SELECT cf_create(1e9);

DROP TABLE grown, large;
