-- Stores a sample of everything that 0.1.0 can store, and records its answers. It runs on 0.1.0
-- only. dump.sql is a dump of the result, made in a checkout of that release:
--   tools/with-server sh -c 'psql -qo /dev/null -f create.sql && pg_dump --no-owner' |
--       grep -vE '^(--|\\(un)?restrict|$)' > dump.sql

-- key_expression maps n to a key. The keys for n = 1 to key_count are in the filter.
-- false_positives lists those of the next 1,000 values of n that 0.1.0 reports present.
CREATE TABLE samples (
    kind text, name text, key_expression text, key_count integer, probe text,
    false_positives integer[], info jsonb, PRIMARY KEY (kind, name));

CREATE TABLE blooms (name text PRIMARY KEY, filter bloomfilter);
CREATE TABLE cuckoos (name text PRIMARY KEY, filter cuckoofilter);
CREATE TABLE guavas (name text PRIMARY KEY, filter bytea);

CREATE FUNCTION pg_temp.list_keys(first integer, last integer) RETURNS integer[]
    RETURN ARRAY(SELECT generate_series(first, last));

-- Values, in each state.

WITH sample (name, key_count, filter) AS (VALUES
    ('empty', 0, bf_create()),
    ('empty with a key type', 0, bf_create(500, 0.02, 'bigint')),
    ('exact', 20, (SELECT bf_agg(n) FROM generate_series(1, 20) n)),
    ('exact, over 256 keys', 300, (SELECT bf_agg(n) FROM generate_series(1, 300) n)),
    ('array', 500, bf_add_all(bf_create(500, 0.02), pg_temp.list_keys(1, 500))),
    ('array at 1e-9', 200, bf_add_all(bf_create(200, 1e-9), pg_temp.list_keys(1, 200))),
    ('array of several pages', 15000,
     (SELECT bf_agg(n, 15000, 0.1) FROM generate_series(1, 15000) n)),
    ('grown', 1500, bf_add_all(bf_add_all(bf_create(100, 0.05), pg_temp.list_keys(1, 400)),
                               pg_temp.list_keys(401, 1500))),
    ('union of one layout', 400, bf_add_all(bf_create(400), pg_temp.list_keys(1, 200))
                                 | bf_add_all(bf_create(400), pg_temp.list_keys(201, 400))),
    ('union of two layouts', 700, bf_add_all(bf_create(200, 0.02), pg_temp.list_keys(1, 200))
                                  | bf_add_all(bf_create(500, 0.02), pg_temp.list_keys(201, 700))),
    ('intersection', 200, bf_add_all(bf_create(400), pg_temp.list_keys(-199, 200))
                          & bf_add_all(bf_create(400), pg_temp.list_keys(1, 200))),
    ('compacted from exact', 600, (SELECT bf_compact(bf_agg(n)) FROM generate_series(1, 600) n)),
    ('compacted from an array', 2500,
     (SELECT bf_compact(bf_agg(n, 10000, 0.1)) FROM generate_series(1, 2500) n))),
stored AS (INSERT INTO blooms SELECT name, filter FROM sample)
INSERT INTO samples SELECT 'bloom', name, 'n', key_count FROM sample;

WITH sample (name, key_count, filter) AS (VALUES
    ('empty', 0, cf_create()),
    ('exact', 20, (SELECT cf_agg(n) FROM generate_series(1, 20) n)),
    ('table', 500, cf_add_all(cf_create(500, 0.05), pg_temp.list_keys(1, 500))),
    ('table at 1e-9', 100, cf_add_all(cf_create(100, 1e-9), pg_temp.list_keys(1, 100))),
    ('grown', 900, cf_add_all(cf_add_all(cf_create(100, 0.05), pg_temp.list_keys(1, 300)),
                              pg_temp.list_keys(301, 900))),
    ('two slots, no growth', 300,
     cf_add_all(cf_create(300, 0.05, 2, 20, 0), pg_temp.list_keys(1, 300))),
    ('after removals', 300, cf_remove_all(cf_add_all(cf_create(500), pg_temp.list_keys(1, 500)),
                                          pg_temp.list_keys(301, 500))),
    ('counted', 300, cf_add_all(cf_create(400), pg_temp.list_keys(1, 300)
                                                || array_fill(7, ARRAY[99])))),
stored AS (INSERT INTO cuckoos SELECT name, filter FROM sample)
INSERT INTO samples SELECT 'cuckoo', name, 'n', key_count FROM sample;

INSERT INTO guavas SELECT 'longs', bf_guava_agg(n, 'long', 300, 0.03) FROM generate_series(1, 300) n;
INSERT INTO samples VALUES ('guava', 'longs', 'n', 300);

-- Key hashing is part of the format: one exact filter for each key type.

CREATE EXTENSION citext;
CREATE TYPE color AS ENUM ('red', 'green', 'bleu foncé');

INSERT INTO samples SELECT 'bloom', 'key type ' || name, key_expression, 3 FROM (VALUES
    ('numeric', 'n * -1234.5678'), ('double precision', 'n / 3::float8'),
    ('text', $$repeat('clé ', n * 40)$$), ('bytea', 'int4send(n)'), ('uuid', 'md5(n::text)::uuid'),
    ('boolean', 'n < 4'), ('"char"', 'least(n, 9)::"char"'), ('money', 'n::money'),
    ('oid', 'n::oid'), ('xid', 'n::text::xid'), ('xid8', 'n::text::xid8'), ('cid', 'n::text::cid'),
    ('tid', $$format('(%s,2)', n)::tid$$), ('pg_lsn', $$pg_lsn '1/0' + n$$),
    ('macaddr', 'left(md5(n::text), 12)::macaddr'), ('macaddr8', 'left(md5(n::text), 16)::macaddr8'),
    ('inet', $$inet '192.0.2.0' + n$$), ('varbit', 'n::bit(13)'),
    ('date', $$date '2024-05-01' + n$$), ('interval', $$n * interval '1 month 1 hour'$$),
    ('time', $$time '12:00' + n * interval '1 s'$$),
    ('timetz', $$timetz '12:00+02' + n * interval '1 s'$$),
    ('timestamp', $$timestamp '2024-05-01' + n * interval '1 s'$$),
    ('timestamptz', 'to_timestamp(n)'), ('jsonb', $$jsonb_build_object('a', ARRAY[n, NULL])$$),
    ('range', 'int4range(NULL, n)'), ('multirange', 'int4multirange(int4range(0, n))'),
    ('array', 'ARRAY[[n, NULL]]'), ('row', $$(n, 'a'::text, NULL::date)$$),
    ('enum', '(enum_range(NULL::color))[n]'),
    ('enum in a row', '(n, (enum_range(NULL::color))[1 + n % 3])'),
    ('enum in an array', 'ARRAY[(enum_range(NULL::color))[n]]'),
    ('citext', $$('Ann' || n)::citext$$)) key_type (name, key_expression);

DO $$
DECLARE sample samples;
BEGIN
    FOR sample IN SELECT * FROM samples WHERE name LIKE 'key type %' LOOP
        EXECUTE format('INSERT INTO blooms SELECT %L, bf_agg(%s) FROM generate_series(1, 3) n',
                       sample.name, sample.key_expression);
    END LOOP;
END $$;

-- Named filters.

CREATE SCHEMA app;

SELECT bf_reserve('named_empty'), bf_reserve('named_typed', 1000, 0.02, 'text'),
       bf_reserve('named_exact'), bf_reserve('app."Named ""Array"""', 2000, 0.05),
       bf_reserve('named_grown', 100, 0.05), bf_reserve('named_enum', 100);
SELECT count(bf_insert('named_exact', 'clé ' || n)) FROM generate_series(1, 20) n;
SELECT bf_insert_each('app."Named ""Array"""', pg_temp.list_keys(1, 2000));
SELECT bf_insert_each('named_grown', pg_temp.list_keys(1, 2000));
SELECT bf_insert_each('named_grown', pg_temp.list_keys(2001, 7000));
SELECT count(bf_insert('named_enum', (n, color 'red'))) FROM generate_series(1, 5) n;
INSERT INTO samples VALUES
    ('named bloom', 'named_empty', 'n', 0), ('named bloom', 'named_typed', 'n::text', 0),
    ('named bloom', 'named_exact', $$'clé ' || n$$, 20),
    ('named bloom', 'app."Named ""Array"""', 'n', 2000), ('named bloom', 'named_grown', 'n', 7000),
    ('named bloom', 'named_enum', $$(n, color 'red')$$, 5);

SELECT cf_reserve('cuckoo_empty'), cf_reserve('cuckoo_exact'), cf_reserve('cuckoo_grown', 100, 0.05),
       cf_reserve('cuckoo_fixed', 3000, 0.05, bucket_size => 2, expansion => 0);
SELECT cf_insert_each('cuckoo_exact', pg_temp.list_keys(1, 30) || array_fill(7, ARRAY[99]));
SELECT cf_delete_each('cuckoo_exact', pg_temp.list_keys(21, 30));
SELECT cf_insert_each('cuckoo_grown', pg_temp.list_keys(1, 1000));
SELECT cf_insert_each('cuckoo_grown', pg_temp.list_keys(1001, 4000));
SELECT cf_insert_each('cuckoo_fixed', pg_temp.list_keys(1, 1500));
INSERT INTO samples VALUES
    ('named cuckoo', 'cuckoo_empty', 'n', 0), ('named cuckoo', 'cuckoo_exact', 'n', 20),
    ('named cuckoo', 'cuckoo_grown', 'n', 4000), ('named cuckoo', 'cuckoo_fixed', 'n', 1500);

-- Tracked filters. Key 1 is in each filter but in no source: its row is deleted.

CREATE TABLE users (id integer, name text, folded text GENERATED ALWAYS AS (lower(name)) STORED);
CREATE TABLE events (id integer) PARTITION BY HASH (id);
CREATE TABLE events_0 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE events_1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE orders (id integer);
CREATE TABLE refunds (id bigint);
CREATE TABLE old_name (old_column integer);
CREATE TABLE paused (id integer);
CREATE TABLE dropped (id integer);
CREATE TABLE tickets (id integer);
CREATE TABLE invoices (id integer);
CREATE TABLE visits (id integer);
CREATE TABLE taken_untracked ();

CREATE TEMP TABLE tracked (name, source, column_name, error_rate) AS VALUES
    ('user_ids', 'users', 'id', 0.02), ('"User Names"', 'users', 'folded', 0.001),
    ('event_ids', 'events', 'id', 0.01),
    ('two_sources', 'orders', 'id', 0.05), ('two_sources', 'refunds', 'id', 0.05),
    ('renamed_source', 'old_name', 'old_column', 0.01),
    ('disabled_trigger', 'paused', 'id', 0.01), ('dropped_source', 'dropped', 'id', 0.01),
    (repeat('x', 63), 'tickets', 'id', 0.01), ('taken', 'invoices', 'id', 0.01),
    ('app.other_schema', 'visits', 'id', 0.01);
SELECT bf_reserve(name, 1000, error_rate, if_not_exists => true),
       bf_track(name::regclass, source::regclass, column_name)
FROM tracked;

INSERT INTO users SELECT n, 'User ' || n FROM generate_series(1, 20) n;
-- Above READ COMMITTED, a writer appends rows instead of updating the shards.
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO users SELECT n, 'User ' || n FROM generate_series(21, 30) n;
COMMIT;
DELETE FROM users WHERE id = 1;

DO $$
DECLARE source text;
BEGIN
    FOR source IN SELECT tracked.source FROM tracked WHERE tracked.source <> 'users' LOOP
        EXECUTE format('INSERT INTO %1$I SELECT generate_series(1, 10);'
                       'DELETE FROM %1$I t WHERE t::text = ''(1)''', source);
    END LOOP;
END $$;

INSERT INTO samples SELECT DISTINCT 'tracked', name,
    CASE column_name WHEN 'folded' THEN $$'user ' || n$$ ELSE 'n' END,
    CASE source WHEN 'users' THEN 30 ELSE 10 END
FROM tracked;

-- Record the answers.

UPDATE samples SET probe = format(CASE kind
    WHEN 'bloom' THEN '(SELECT filter FROM blooms WHERE name = %L) @> (%s)'
    WHEN 'cuckoo' THEN '(SELECT filter FROM cuckoos WHERE name = %L) @> (%s)'
    WHEN 'guava' THEN 'bf_guava_contains((SELECT filter FROM guavas WHERE name = %L), %s, ''long'')'
    WHEN 'named cuckoo' THEN 'cf_exists(%L, %s)'
    ELSE 'bf_exists(%L, %s)' END, name, key_expression);

DO $$
DECLARE sample samples;
BEGIN
    FOR sample IN TABLE samples LOOP
        EXECUTE format('UPDATE samples SET false_positives = ARRAY('
                       '    SELECT n FROM generate_series(%s + 1, %1$s + 1000) n WHERE %s)'
                       'WHERE kind = %L AND name = %L',
                       sample.key_count, sample.probe, sample.kind, sample.name);
    END LOOP;
END $$;

UPDATE samples SET info = CASE kind
    WHEN 'bloom' THEN (SELECT to_jsonb(bf_info(filter)) FROM blooms WHERE name = samples.name)
    WHEN 'cuckoo' THEN (SELECT to_jsonb(cf_info(filter)) FROM cuckoos WHERE name = samples.name)
    WHEN 'guava' THEN NULL
    WHEN 'named cuckoo' THEN to_jsonb(cf_stats(name::regclass))
    ELSE to_jsonb(bf_stats(name::regclass)) END;

-- Changes to tracked sources. After the last two, 0.1.0 raises an error for a probe.

ALTER TABLE old_name RENAME TO new_name;
ALTER TABLE new_name RENAME old_column TO id;
ALTER TABLE paused DISABLE TRIGGER USER;
INSERT INTO paused VALUES (11);
DROP TABLE dropped;
