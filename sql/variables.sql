-- Filters in PL/pgSQL variables, which PostgreSQL 18 lets a function change in place.
CREATE FUNCTION pg_temp.build_filter(last int) RETURNS bloomfilter LANGUAGE sql
    AS 'SELECT bf_add_all(bf_create(1000, 1e-9), ARRAY(SELECT generate_series(1, last)))';

DO $$
DECLARE
    f bloomfilter := bf_create(1000, 1e-9);
BEGIN
    FOR k IN 1..5000 LOOP
        ASSERT NOT f @> k;
        f := bf_add(f, k);
        ASSERT f @> k;
        IF k IN (10, 900) THEN
            ASSERT f = pg_temp.build_filter(k);
        END IF;
    END LOOP;
    RAISE NOTICE 'a loop keeps every key, from exact to grown: %',
        bf_contains_all(f, ARRAY(SELECT generate_series(1, 5000)));
END $$;

-- Each case runs on an exact filter and on a bit array.
DO $$
DECLARE
    f bloomfilter;
    g bloomfilter;
    original bloomfilter;
    size int;
BEGIN
    FOREACH size IN ARRAY '{10, 900}'::int[] LOOP
        original := pg_temp.build_filter(size);
        f := bf_add(pg_temp.build_filter(size - 1), size);
        g := f;
        f := bf_add(f, -1);
        RAISE NOTICE 'a copy does not change with its original: %', g = original AND f @> -1;

        g := bf_add(f, -2);
        RAISE NOTICE 'nor an argument with the result: %', NOT f @> -2 AND g @> -2;

        g := f;
        f := f | f;
        f := f || f;
        RAISE NOTICE 'a union with itself changes nothing: %', f = g;

        f := bf_add(f, -3) | f;
        f := f | bf_add(f, -4);
        f := bf_add(f, -bf_cardinality(bf_add(f, -5)) - 10);
        RAISE NOTICE 'the variable may appear twice: %',
            bf_contains_all(f, ARRAY[1, size, -1, -3, -4]) AND NOT f @> -5;

        g := f;
        BEGIN
            f := bf_add(f, now());
        EXCEPTION WHEN datatype_mismatch THEN
            RAISE NOTICE 'a rejected key leaves it unchanged: %', f = g;
        END;
        BEGIN
            f := bf_add_all(f, ARRAY['-6', 'seven']);
        EXCEPTION WHEN invalid_text_representation THEN
            RAISE NOTICE 'so does a batch with a bad key: %', f = g;
        END;
        BEGIN
            f := f | bf_add(NULL, now());
        EXCEPTION WHEN datatype_mismatch THEN
            RAISE NOTICE 'so does a rejected union: %', f = g;
        END;
        BEGIN
            f := bf_add(bf_add(f, -8), now());
        EXCEPTION WHEN datatype_mismatch THEN
            RAISE NOTICE 'so does an error in an outer call: %', f = g;
        END;
    END LOOP;
END $$;

-- An error that comes late, here at the limit on layers, takes no key from the variable.
SET client_min_messages = error;
DO $$
DECLARE
    f bloomfilter;
    part bloomfilter;
    merged_keys int[];
BEGIN
    FOR n IN 1..300 LOOP
        part := (SELECT bf_agg(k, 100 + 12 * n, 1e-9)
                 FROM generate_series(n * 100000, n * 100000 + 99 + 12 * n) k);
        f := f | part;
        merged_keys := merged_keys || n * 100000;
    END LOOP;
EXCEPTION WHEN program_limit_exceeded THEN
    FOR n IN 1..cardinality(merged_keys) LOOP
        ASSERT f @> merged_keys[n];
    END LOOP;
    RAISE INFO 'a union past a limit loses no key';
END $$;
RESET client_min_messages;

-- A function's argument is not the caller's variable.
CREATE FUNCTION pg_temp.add_to_argument(f bloomfilter, k int) RETURNS bloomfilter LANGUAGE plpgsql
    AS 'BEGIN f := bf_add(f, k); RETURN f; END';
DO $$
DECLARE
    f bloomfilter := bf_add(pg_temp.build_filter(10), 11);
    g bloomfilter := pg_temp.add_to_argument(f, -1);
BEGIN
    RAISE NOTICE 'the caller''s filter is unchanged: %', g @> -1 AND NOT f @> -1;
END $$;

-- Functions share a cast, and its result outlasts an inner function's use of it.
CREATE TEMP TABLE exported (id int, bytes bytea);
ALTER TABLE exported ALTER bytes SET STORAGE external;
INSERT INTO exported SELECT k / 200000, bf_agg(k, 2e6, 1e-9)::bytea
FROM generate_series(0, 399999) k GROUP BY 1;
CREATE FUNCTION pg_temp.cast_second_filter() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    f bloomfilter;
BEGIN
    SELECT bytes INTO f FROM exported WHERE id = 1;
    RETURN f @> 200000;
END $$;
CREATE DOMAIN pg_temp.checked AS int CHECK (pg_temp.cast_second_filter());
CREATE TYPE pg_temp.pair AS (f bloomfilter, n pg_temp.checked);
CREATE FUNCTION pg_temp.check_first_filter() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    f bloomfilter;
    p pg_temp.pair;
BEGIN
    SELECT bytes INTO f FROM exported WHERE id = 0;
    SELECT bytes, 1 INTO p FROM exported WHERE id = 0;
    RETURN p.f @> 1 AND p.f = f;
END $$;
SELECT pg_temp.check_first_filter();
