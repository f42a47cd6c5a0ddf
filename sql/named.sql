-- A named filter answers for each key of a batch, in order, with NULL for NULL.
SELECT bf_reserve('seen', 1000, 1e-6);
SELECT bf_exists('seen', 'a') AS in_empty_filter;
SELECT bf_insert_each('seen', ARRAY['a', 'b', NULL, 'a', 'c']) AS is_new;
SELECT bf_exists_each('seen', ARRAY[['a', 'z'], [NULL, 'c']]) AS found;
SELECT bf_insert('seen', 'c') AS again, bf_insert('seen', 'd') AS first, bf_insert('seen', 'd') AS second;
SELECT bf_insert('seen', NULL) IS NULL AND bf_exists('seen', NULL) IS NULL
       AND bf_insert_each('seen', NULL::text[]) IS NULL AND bf_exists(NULL, 'a') IS NULL AS nulls,
       bf_insert_each('seen', '{}'::text[]) AS no_keys;
SELECT key_type, capacity, error_rate, cardinality, is_exact, layers FROM bf_stats('seen');

-- Empty shards take no space.
SELECT bf_reserve('huge', 1e10, 0.01, 'uuid');
SELECT count(*) AS rows FROM huge;

-- Invalid calls raise errors, and never report a key absent.
\set VERBOSITY terse
SELECT bf_reserve('seen');
SELECT bf_reserve('seen', if_not_exists => true);
CREATE TABLE plain (x int);
SELECT bf_reserve('plain', if_not_exists => true);
SELECT bf_reserve('too_large', 1e12);
SELECT bf_reserve(NULL);
SELECT bf_reserve('window', ttl => '0');
SELECT bf_reserve('window', ttl => '1000 years');
SELECT bf_reserve('window', 100, 1e-9, ttl => '1 hour');
SELECT bf_exists('plain', 'a');
SELECT bf_exists('seen_pkey', 'a');
SELECT bf_exists(0, 'a');
SELECT bf_insert(NULL, 'a');
SELECT bf_exists('seen', 1);
SELECT bf_insert('seen', 1);
SELECT bf_insert('huge', 1);
BEGIN READ ONLY;
SELECT bf_insert('seen', 'e');
ROLLBACK;

-- A name that regclass would resolve to another relation is an error, and the hint works.
\set VERBOSITY default
SELECT bf_reserve('20300101');
SELECT bf_reserve('"20300101"');
SELECT bf_insert('"20300101"', 1) AS is_new;
SELECT bf_reserve(repeat('n', 64));
\set VERBOSITY terse
SELECT bf_reserve('public."' || repeat('n.', 31) || '""x"');
SELECT bf_reserve(' pg_temp . "' || repeat('n.', 31) || '"""') AS has_63_bytes;

-- TRUNCATE empties a filter, and keeps its options and a declared key type.
TRUNCATE seen, huge;
SELECT bf_exists('seen', 'a') AS found, bf_insert('seen', 42) AS is_new;
SELECT bf_exists('seen', '42') AS literal, bf_exists('seen', 42.0) AS numeric;
SELECT key_type, capacity FROM bf_stats('huge');
SELECT bf_insert('huge', 1);

-- A PL/pgSQL expression, which outlives its snapshot, follows inserts and rollbacks.
BEGIN ISOLATION LEVEL REPEATABLE READ;
DO $$
DECLARE
    answers text := '';
BEGIN
    FOR step IN 1..4 LOOP
        BEGIN
            IF step IN (2, 4) THEN PERFORM bf_insert('seen', 7); END IF;
            FOR probe IN 1..50 LOOP
                answers := answers || CASE WHEN bf_exists('seen', 7) THEN '+' ELSE '-' END;
            END LOOP;
            IF step = 2 THEN RAISE 'undo'; END IF;
        EXCEPTION WHEN raise_exception THEN NULL;
        END;
    END LOOP;
    RAISE NOTICE 'as expected: %', answers = repeat(repeat('-', 50) || repeat('+', 50), 2);
END $$;
COMMIT;

-- A call for each row of a query answers as a batch would, within 150 bytes per key.
SELECT bf_reserve('each', 20000, 1e-6);
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FILTER (WHERE bf_insert('each', i % 20000)) AS new,
       count(*) FILTER (WHERE bf_exists('each', i % 20000)) AS in_own_snapshot
FROM generate_series(1, 30000) i;
DECLARE earlier CURSOR FOR SELECT bool_and(bf_exists('each', i)) AS found FROM generate_series(0, 19999) i;
SELECT bf_insert('each', 19999) AS again, bf_exists('each', 19999) AS found;
SAVEPOINT undone;
SELECT bf_insert_each('each', '{19998,-1}'::int[]) AS is_new, bf_insert('each', -2);
FETCH earlier;
CLOSE earlier;
TRUNCATE each;
SELECT bf_exists('each', 19999) AS after_truncate;
ROLLBACK TO undone;
COMMIT;
SELECT count(*) FILTER (WHERE bf_exists('each', i)) AS found,
       pg_total_relation_size('each') < 150 * 20000 AS is_small
FROM generate_series(-10, 19999) i;

-- A domain check after COMMIT has no active snapshot.
CREATE DOMAIN unseen AS int CHECK (NOT bf_exists('each', VALUE) AND (bf_stats('each')).layers > 0);
DO $$
DECLARE
    key unseen;
BEGIN
    FOR key IN SELECT unnest(ARRAY[-5, -6, 7]) LOOP
        RAISE NOTICE 'accepted %', key;
        COMMIT;
    END LOOP;
END $$;
DROP DOMAIN unseen;

-- An enum label that is added after bf_reserve is recorded, so that its renaming is detected.
CREATE TYPE color AS ENUM ('red');
SELECT bf_reserve('colors', key_type => 'color');
ALTER TYPE color ADD VALUE 'blue';
SELECT bf_insert_each('colors', '{red,blue}'::color[]) AS is_new;
SELECT bf_exists_each('colors', '{red,blue}'::color[]) AS found;
SELECT key_type FROM bf_stats('colors');
ALTER TYPE color RENAME VALUE 'blue' TO 'green';
SELECT bf_exists('colors', 'green'::color);
DROP TABLE colors;
DROP TYPE color;

-- One call can name another filter on each row.
SELECT bf_reserve('pg_temp.other'), bf_reserve('"Odd; ""name"""');
SELECT bf_insert('other', 8), bf_insert('"Odd; ""name"""', 9);
SELECT name, count(*) FILTER (WHERE bf_exists(name, 8)) AS found
FROM generate_series(1, 50), unnest('{seen,other}'::regclass[]) name GROUP BY 1 ORDER BY 1;

-- The rate holds at the capacity and far past it, and no key is lost.
CREATE FUNCTION check_rate(capacity int, rate float8, keys int) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    name regclass;
    verdict boolean;
BEGIN
    PERFORM bf_reserve('trial', capacity, rate);
    name := to_regclass('trial');
    PERFORM bf_insert_each(name, array_agg(i)) FROM generate_series(1, keys) i GROUP BY i % 4;
    SELECT (SELECT bool_and(bf_exists(name, i)) FROM generate_series(1, keys) i)
           AND (SELECT avg(bf_exists(name, -i)::int) FROM generate_series(1, 200000) i) <= rate
           AND current_error_rate <= rate AND abs(cardinality::float8 / keys - 1) < 0.02 + rate
    INTO verdict FROM bf_stats(name);
    DROP TABLE trial;
    RETURN verdict;
END $$;
SELECT rate, check_rate(100000, rate, 100000) AS at_capacity, check_rate(40000, rate, 200000) AS grown,
       check_rate(10, rate, 100000) AS from_tiny
FROM unnest('{0.5,0.1,0.01,0.001,1e-9}'::float8[]) rate;

-- A key is kept even if it sets no new bit as its shard turns from a list into an array.
SELECT bf_reserve('loose', 5e6, 0.5);
SELECT count(bf_insert_each('loose', ARRAY[k])) FROM generate_series(1, 22000) k;
SELECT bool_and(bf_exists('loose', k)) AS all_found FROM generate_series(1, 22000) k;

-- Shards that are toasted, or exceed the memory limit of a scan, give the same results.
SELECT bf_reserve('grown', 10, 1e-9);
SELECT cardinality(bf_insert_each('grown', ARRAY(SELECT generate_series(1, 200000))));
SELECT pg_relation_size(reltoastrelid) > 0 AS is_toasted FROM pg_class WHERE oid = 'grown'::regclass;
SELECT bf_exists('grown', 1) AS found, bf_exists('grown', 0) AS absent, bf_insert('grown', 0) AS is_new;
SELECT bf_reserve('wide', 2e6, 1e-6);
SELECT cardinality(bf_insert_each('wide', ARRAY(SELECT generate_series(1, 200000))));
SET work_mem = '64kB';
SET maintenance_work_mem = '1MB';
SELECT bool_and(bf_exists('grown', i) = (i <= 200000) AND bf_exists('wide', i) = (i <= 200000)) AS is_correct
FROM generate_series(190000, 210000) i;

DROP FUNCTION check_rate;
DROP TABLE "20300101", seen, huge, plain, each, loose, other, "Odd; ""name""", grown, wide;
