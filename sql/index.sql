-- The filter index: builds, inserts, maintenance, and probes by function.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET jit = off;
CREATE SCHEMA index_test;
SET search_path = index_test, public;

-- The number of the integers from low to high that the index reports present.
CREATE FUNCTION count_found(index regclass, low int, high int) RETURNS bigint LANGUAGE sql
    AS 'SELECT count(*) FROM generate_series(low, high) k WHERE bf_exists(index, k)';

SELECT amvalidate(c.oid) FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE amname = 'bloomfilter';

-- A build that spills has every key, holds the rate, and takes at most 17 bits per key.
CREATE TABLE large AS SELECT k::bigint AS id, k % 10 AS digit FROM generate_series(1, 400000) k;
SET maintenance_work_mem = '1MB';
CREATE INDEX large_id ON large USING bloomfilter (id);
RESET maintenance_work_mem;
SELECT count_found('large_id', 1, 400000), count_found('large_id', -400000, -1) BETWEEN 200 AND 400;
SELECT key_type, capacity >= 400000, error_rate, current_error_rate BETWEEN 0.0005 AND 0.001,
       abs(cardinality - 400000) < 2000, is_exact, layers, bytes = pg_relation_size('large_id'),
       bytes * 8 <= 17 * 400000
FROM bf_stats('large_id');

-- The size follows the distinct keys, not the rows.
CREATE INDEX large_digit ON large USING bloomfilter (digit);
SELECT pg_relation_size('large_digit') / current_setting('block_size')::int AS page_count;

-- PostgreSQL plans no scan of the index.
CREATE INDEX large_partial ON large USING bloomfilter (id) WHERE digit = 0;
SET enable_seqscan = off;
SELECT count(*) FROM large WHERE digit = 0;
RESET enable_seqscan;
CLUSTER large USING large_id;

-- Shared buffers, a whole copy and a partial copy give the same answers.
CREATE TABLE sparse AS SELECT id FROM large WHERE id <= 20000;
CREATE INDEX sparse_id ON sparse USING bloomfilter (id) WITH (capacity = 2e6, error_rate = 0.01);
SELECT count_found('sparse_id', 19001, 21000), count_found('sparse_id', 1, 40000);
SET work_mem = '64kB';
SET maintenance_work_mem = '1MB';
SELECT count_found('sparse_id', 1, 40000),
       bf_exists_each('sparse_id', array_agg(k)) = array_agg(k <= 20000)
FROM generate_series(1, 40000) k;
RESET work_mem;
RESET maintenance_work_mem;

-- Growth from an empty table holds each rate, and counts no key twice.
CREATE TABLE grown (id int, note text);
CREATE INDEX grown_loose ON grown USING bloomfilter (id) WITH (error_rate = 0.5);
CREATE INDEX grown_default ON grown USING bloomfilter (id);
CREATE INDEX grown_strict ON grown USING bloomfilter (id) WITH (error_rate = 1e-9);
CREATE INDEX grown_sized ON grown USING bloomfilter (id) WITH (capacity = 60000);
INSERT INTO grown SELECT generate_series(1, 60000);
SELECT name, layers, count_found(name, 1, 60000), current_error_rate <= error_rate,
       count_found(name, -100000, -1) <= 100000 * error_rate
FROM unnest('{grown_loose,grown_default,grown_strict,grown_sized}'::regclass[]) name,
     bf_stats(name);
SELECT cardinality AS old_cardinality FROM bf_stats('grown_default') \gset
UPDATE grown SET note = 'updated' WHERE id <= 5000;
SELECT cardinality = :old_cardinality FROM bf_stats('grown_default');
DROP TABLE grown, sparse, large;

-- Options.
CREATE TABLE items (id int PRIMARY KEY, name text);
INSERT INTO items SELECT k, 'Item ' || k FROM generate_series(1, 1000) k;
CREATE INDEX ON items USING bloomfilter (id) WITH (error_rate = 0);
CREATE INDEX ON items USING bloomfilter (id) WITH (error_rate = 0.6);
CREATE INDEX ON items USING bloomfilter (id) WITH (error_rate = 'NaN');
CREATE INDEX ON items USING bloomfilter (id) WITH (capacity = 0.01);
CREATE INDEX ON items USING bloomfilter (id) WITH (capacity = 1e13);
CREATE INDEX ON items USING bloomfilter (id) WITH (fillfactor = 50);
CREATE UNIQUE INDEX ON items USING bloomfilter (id);
CREATE INDEX items_id ON items USING bloomfilter (id);
ALTER INDEX items_id SET (capacity = -1);
ALTER INDEX items_id SET (error_rate = 0.02, capacity = 1e5);
SELECT error_rate, capacity >= 1e5 FROM bf_stats('items_id');
REINDEX INDEX items_id;
SELECT error_rate, capacity >= 1e5 FROM bf_stats('items_id');
ALTER INDEX items_id RESET (error_rate, capacity);

-- VACUUM keeps deleted keys, and each rebuild keeps the remaining ones.
DELETE FROM items WHERE id > 500;
VACUUM items;
SELECT count_found('items_id', 1, 1000);
REINDEX INDEX CONCURRENTLY items_id;
SELECT count_found('items_id', 1, 1000);
CLUSTER items USING items_pkey;
VACUUM FULL items;
ALTER TABLE items SET UNLOGGED, ALTER id TYPE bigint USING id + 1000;
SELECT count_found('items_id', 1001, 1500);
BEGIN;
TRUNCATE items;
COPY items FROM stdin (FREEZE);
7	Frozen
\.
SELECT count_found('items_id', 1, 2000), bf_exists('items_id', 7);
ROLLBACK;
SELECT count_found('items_id', 1001, 1500);

-- An update of the key alone, which is a HOT update from PostgreSQL 16.
CREATE TEMP TABLE temporary (id int) ON COMMIT DELETE ROWS;
CREATE INDEX temporary_id ON temporary USING bloomfilter (id);
BEGIN;
INSERT INTO temporary SELECT generate_series(1, 10000);
UPDATE temporary SET id = -id WHERE id > 9990;
SELECT count_found('temporary_id', 1, 10000), count_found('temporary_id', -10000, -9991);
COMMIT;
SELECT count_found('temporary_id', 1, 10000);

-- Expressions, predicates, NULLs, added columns, and TOASTed keys, by build and by insert.
CREATE TABLE members (tenant int, login text, is_active boolean);
ALTER TABLE members ALTER login SET STORAGE EXTERNAL;
INSERT INTO members VALUES (1, 'Ann', true), (2, NULL, true), (3, repeat('x', 9000), false);
ALTER TABLE members ADD region int DEFAULT 44;
CREATE INDEX members_login ON members USING bloomfilter (login);
CREATE INDEX members_lower ON members USING bloomfilter (lower(login)) WHERE is_active;
CREATE INDEX members_pair ON members USING bloomfilter (tenant, login);
CREATE INDEX members_region ON members USING bloomfilter (region);
INSERT INTO members VALUES (4, 'Bob', true), (5, NULL, true), (6, repeat('y', 9000), false);
SELECT tenant, bf_exists('members_login', login), bf_exists('members_lower', lower(login)),
       bf_exists('members_pair', (tenant::bigint, login)), bf_exists('members_pair', (0, login))
FROM members ORDER BY 1;
SELECT bf_exists('members_region', 44), bf_exists('members_region', '44'),
       bf_exists_each('members_login', ARRAY['Ann', NULL, 'Eve']);
SELECT key_type, cardinality FROM bf_stats('members_pair');
SELECT bf_exists('members_login', 1);
SELECT bf_exists('members_pair', 1);
SELECT bf_exists('items_pkey', 1);

-- Every family of key types works with no operator class, and survives renames.
CREATE TYPE mood AS ENUM ('calm', 'tense');
CREATE TYPE pair AS (number int, mood mood);
CREATE DOMAIN code AS varchar(9);
CREATE TABLE typed AS SELECT
    1::int2, 1.5 AS numeric, 0.5::real, 'a'::char(3), 'a'::name, 'a'::code, md5('a')::uuid,
    'a'::bytea, true AS boolean, 'a'::"char", 1::money, '08:00:2b:01:02:03'::macaddr,
    '0/1'::pg_lsn, 1::oid, '1'::xid, '1'::xid8, '1'::cid, '(1,1)'::tid, current_date, now(),
    current_time, localtime, '1 day'::interval, '10/8'::cidr, 1::bit, '{"a": 1}'::jsonb,
    'calm'::mood, int4range(1, 2), int4multirange(), '{1}'::int[], '{calm}'::mood[] AS moods,
    (1, 'calm')::pair;
CREATE VIEW typed_columns AS
    SELECT attname FROM pg_attribute WHERE attrelid = 'typed'::regclass AND attnum > 0;
SELECT format('CREATE INDEX %I ON typed USING bloomfilter (%I)', 'typed_' || attname, attname)
FROM typed_columns \set ECHO errors \gexec
\set ECHO all
ALTER TYPE mood RENAME VALUE 'calm' TO 'relaxed';
ALTER TYPE mood RENAME TO temper;
SELECT string_agg(format('bf_exists(%L, %I)', 'typed_' || attname, attname), ' AND ') AS all_found
FROM typed_columns \gset
SELECT :all_found FROM typed;
SELECT bf_exists('typed_mood', 'tense'::temper);

-- A changed composite type changes the hashes, so the index must be rebuilt.
ALTER TYPE pair DROP ATTRIBUTE number, ADD ATTRIBUTE number int;
SELECT bf_exists('typed_row', "row") FROM typed;
SELECT count(*) FROM typed WHERE "row" = ('relaxed', NULL)::pair;
REINDEX INDEX typed_row;
SELECT bf_exists('typed_row', "row") FROM typed;

-- A type that cannot be hashed fails even on an empty table.
CREATE TABLE unhashable (id int, document json, location point) PARTITION BY LIST (id);
CREATE TABLE unhashable_1 PARTITION OF unhashable DEFAULT;
\set VERBOSITY terse
CREATE INDEX ON unhashable USING bloomfilter (id, document);
CREATE INDEX ON unhashable_1 USING bloomfilter (location);
\set VERBOSITY default

-- A partitioned index answers for all leaves, also attached ones with another column order.
CREATE TABLE facts (month int, id int) PARTITION BY LIST (month);
CREATE INDEX facts_id ON facts USING bloomfilter (id);
SELECT bf_exists('facts_id', 1), layers FROM bf_stats('facts_id');
CREATE TABLE facts_1 PARTITION OF facts FOR VALUES IN (1) PARTITION BY RANGE (id);
CREATE TABLE facts_1_all PARTITION OF facts_1 DEFAULT;
CREATE TABLE facts_2 AS SELECT 20 AS id, 2 AS month;
ALTER TABLE facts ATTACH PARTITION facts_2 FOR VALUES IN (2);
ALTER TABLE facts_1_all DISABLE TRIGGER ALL;
INSERT INTO facts VALUES (1, 10);
SELECT bf_exists_each('facts_id', ARRAY[10, 20, 30]), bf_exists('facts_2_id_idx', 10);
SELECT error_rate, cardinality, layers FROM bf_stats('facts_id');
CREATE INDEX facts_incomplete ON ONLY facts USING bloomfilter (month);
SELECT bf_exists('facts_incomplete', 1);

-- One PL/pgSQL call site sees later commands, new partitions and truncations.
CREATE FUNCTION has_fact(key int) RETURNS boolean LANGUAGE plpgsql
    AS $$BEGIN RETURN bf_exists('facts_id', key); END$$;
BEGIN;
SELECT count(*) FROM generate_series(1, 100) k WHERE has_fact(k);
INSERT INTO facts VALUES (1, 11);
CREATE TABLE facts_3 PARTITION OF facts FOR VALUES IN (3);
INSERT INTO facts VALUES (3, 30);
SELECT count(*) FROM generate_series(1, 100) k WHERE has_fact(k);
SAVEPOINT before_truncate;
TRUNCATE facts;
SELECT count(*) FROM generate_series(1, 100) k WHERE has_fact(k);
ROLLBACK TO before_truncate;
SELECT count(*) FROM generate_series(1, 100) k WHERE has_fact(k);
COMMIT;

-- A volatile function sees the rows that its calling statement has inserted, across growth.
INSERT INTO facts SELECT 1, CASE WHEN k = 1001 OR has_fact(k - 1) THEN k END
FROM generate_series(1001, 9000) k;
SELECT count(id) FROM facts WHERE id > 1000;

-- A statement keeps its answers while a function that it calls rebuilds the index in another size.
CREATE FUNCTION rebuild_items(capacity int) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN
    EXECUTE format('ALTER INDEX items_id SET (capacity = %s); REINDEX INDEX items_id', capacity);
    RETURN true;
END$$;
SELECT bool_and(rebuild_items(k * 100000) AND bf_exists('items_id', 1000 + k))
FROM generate_series(1, 5) k;

-- A probe needs SELECT on each column that the index uses, and no row security.
CREATE ROLE regress_index_reader;
GRANT USAGE ON SCHEMA index_test TO regress_index_reader;
GRANT SELECT (login) ON members TO regress_index_reader;
BEGIN;
SELECT has_fact(10);
SET ROLE regress_index_reader;
SELECT has_fact(10);
ROLLBACK;
GRANT SELECT ON facts TO regress_index_reader;
SET ROLE regress_index_reader;
SELECT bf_exists('members_login', 'Ann'), has_fact(10);
SELECT bf_exists('members_pair', (1, 'Ann'::text));
SELECT bf_exists_each('members_lower', ARRAY['ann']);
SELECT bf_stats('facts_2_id_idx');
RESET ROLE;
ALTER TABLE facts ENABLE ROW LEVEL SECURITY;
SELECT has_fact(10);
SET ROLE regress_index_reader;
SELECT has_fact(10);
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA index_test CASCADE;
DROP ROLE regress_index_reader;
