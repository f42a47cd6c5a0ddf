-- Probes of filters that are stored in tables.
CREATE SCHEMA stored_values;
SET search_path = stored_values, public;

CREATE FUNCTION generate_keys(first int, last int) RETURNS int[] LANGUAGE sql
    AS 'SELECT ARRAY(SELECT generate_series(first, last))';
CREATE FUNCTION build_filter(first int, last int, capacity float8 = 2e4, rate float8 = 1e-9)
    RETURNS bloomfilter LANGUAGE sql
    AS 'SELECT bf_add_all(bf_create(capacity, rate), generate_keys(first, last))';

-- Slices and whole reads agree, for every layout. Each of these takes hundreds of TOAST chunks.
CREATE TABLE layouts (layout text, f bloomfilter);
INSERT INTO layouts VALUES
    ('exact', build_filter(1, 60000, 1e7)),
    ('exact after bits', build_filter(1, 102000, 1e5, 1e-4)),
    ('grown', build_filter(1, 100000, 10, 0.01));
INSERT INTO layouts
SELECT 'rate ' || rate, build_filter(1, 100000, 1e5, rate)
FROM unnest('{0.1, 0.01, 1e-3, 1e-4, 1e-6, 1e-9}'::float8[]) rate;
SET client_min_messages = error;
INSERT INTO layouts
SELECT 'many layers', bf_union_agg(build_filter(n * 1000 - 999, n * 1000, 1000 + n, 1e-4))
FROM generate_series(1, 100) n;
RESET client_min_messages;

-- The cache ends with each transaction, so no filter gets enough probes here to be loaded.
CREATE TABLE answers (layout text, k int, by_slices boolean);
DO $$ BEGIN
    FOR n IN 0..249 LOOP
        INSERT INTO answers
        SELECT layout, n * 239 + 1, f @> (n * 239 + 1) FROM layouts UNION ALL
        SELECT layout, -n, (bf_contains_each(f, ARRAY[-n]))[1] FROM layouts;
        COMMIT;
    END LOOP;
END $$;
WITH whole AS MATERIALIZED (SELECT layout, f::bytea::bloomfilter AS f FROM layouts)
SELECT layout, bool_and(by_slices = (f @> k)) AS agree,
       bool_and(by_slices) FILTER (WHERE k > 0) AS all_found,
       avg(by_slices::int) FILTER (WHERE k <= 0) < 0.2 AS few_false_positives
FROM answers JOIN whole USING (layout) GROUP BY layout ORDER BY layout;
SELECT (bf_info(f)).layers > 60 AS descriptors_exceed_prefix
FROM layouts WHERE layout = 'many layers';

-- They agree while filters alternate, are loaded and are evicted.
SET work_mem = '256kB';
SELECT bool_and(by_slices = (SELECT f @> k FROM layouts l WHERE l.layout = a.layout)) AS agree
FROM (SELECT * FROM answers ORDER BY k / 5000, hashint4(k / 1000), layout) a;
RESET work_mem;

-- A key type may be longer than the prefix that is read first.
CREATE FUNCTION build_wide_key(n int) RETURNS record LANGUAGE plpgsql AS $$
DECLARE
    key record;
BEGIN
    EXECUTE 'SELECT $1' || repeat(', NULL::timestamptz', 50) INTO key USING n;
    RETURN key;
END $$;
CREATE TABLE wide AS SELECT bf_agg(build_wide_key(n), 1e6, 1e-9) AS f FROM generate_series(1, 4000) n;
SELECT length((bf_info(f)).key_type) > 512 AS is_long,
       f @> build_wide_key(7) AS found, NOT f @> build_wide_key(-7) AS absent
FROM wide;

-- A value may have a short header, lie at an odd address, or be compressed in or out of its row.
CREATE TABLE forms (last int, odd boolean, f bloomfilter);
ALTER TABLE forms ALTER f SET STORAGE extended;
INSERT INTO forms VALUES (3, true, build_filter(1, 3)), (100, true, build_filter(1, 100));
-- Only a bit array with few bits set will compress, and intersecting leaves one.
INSERT INTO forms
SELECT 20, true, build_filter(1, size, 3 * size, 0.001) & build_filter(21 - size, 20, 3 * size, 0.001)
FROM unnest('{400, 20000}'::int[]) size;
SELECT pg_column_size(f) < 127 AS short_header, pg_column_compression(f) IS NOT NULL AS compressed,
       pg_column_size(f) > 8192 AS out_of_line,
       (SELECT bool_and(f @> k = (k > 0)) FROM generate_series(-last, last) k) AS right_answers
FROM forms;

-- No answer is stale. One call site sees every version, and probes enough to load each.
CREATE TABLE one (f bloomfilter);
CREATE FUNCTION contains_range(f bloomfilter, first int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    FOR k IN first..first + 99 LOOP
        IF NOT f @> k THEN RETURN false; END IF;
    END LOOP;
    RETURN true;
END $$;
CREATE VIEW version AS
SELECT ARRAY(SELECT v FROM one, generate_series(1, 5) v WHERE contains_range(f, v * 100000)) AS found_versions;
CREATE FUNCTION make_version(v int) RETURNS bloomfilter LANGUAGE sql
    AS 'SELECT build_filter(v * 100000, v * 100000 + 9999)';

BEGIN;
INSERT INTO one VALUES (make_version(1));
SELECT found_versions = '{1}' AS after_insert FROM version;
UPDATE one SET f = make_version(2);
SELECT found_versions = '{2}' AS after_update FROM version;
SAVEPOINT before_third;
UPDATE one SET f = make_version(3);
SELECT found_versions = '{3}' AS in_savepoint FROM version;
ROLLBACK TO before_third;
SELECT found_versions = '{2}' AS after_rollback FROM version;
UPDATE one SET f = make_version(4);
SELECT found_versions = '{4}' AS after_next_update FROM version;
TRUNCATE one;
INSERT INTO one VALUES (make_version(5));
SELECT found_versions = '{5}' AS after_truncate FROM version;
COMMIT;

DO $$ BEGIN
    FOR v IN 1..4 LOOP
        UPDATE one SET f = make_version(v);
        ASSERT (SELECT found_versions FROM version) = ARRAY[v];
        COMMIT;
        UPDATE one SET f = make_version(5);
        ASSERT (SELECT found_versions FROM version) = ARRAY[5];
        ROLLBACK;
        ASSERT (SELECT found_versions FROM version) = ARRAY[v];
    END LOOP;
    RAISE NOTICE 'a procedure sees each commit and rollback';
END $$;

-- A holdable cursor keeps the version that it began with, while others see the new one.
BEGIN;
DECLARE holdable NO SCROLL CURSOR WITH HOLD FOR
    SELECT f @> k AS old_version FROM one, generate_series(400000, 400099) k;
FETCH holdable;
UPDATE one SET f = make_version(1);
SELECT found_versions = '{1}' AS new_version FROM version;
MOVE 50 holdable;
FETCH holdable;
COMMIT;
TRUNCATE one;
FETCH holdable;
CLOSE holdable;

-- Calls that a join repeats follow their arguments.
CREATE TABLE versions AS SELECT v, make_version(v) AS f FROM generate_series(1, 3) v;
INSERT INTO versions VALUES (4, NULL);
SELECT bool_and(((a.f | b.f | c.f) @> (k * 100000)) IS TRUE = (k IN (a.v, b.v, c.v) AND k < 4))
    AS unions_are_right
FROM versions a, versions b, LATERAL (SELECT * FROM versions WHERE a.v + b.v > 0 OFFSET 0) c,
     LATERAL generate_series(1, 4 + 0 * c.v) k;
CREATE TABLE sizes AS SELECT n, build_filter(1, n, 1e6) AS f FROM unnest('{3000, 4000, 5}'::int[]) n;
SELECT bool_and(bf_cardinality(f) = n AND (bf_info(f)).cardinality = n) AS counts_are_right
FROM sizes, LATERAL generate_series(n, n + 4) repeat;

SET client_min_messages = warning;
DROP SCHEMA stored_values CASCADE;
