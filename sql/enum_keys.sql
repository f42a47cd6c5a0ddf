-- An enum key that was added is found, or the probe raises an error, whatever ALTER TYPE does.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE TYPE state AS ENUM ('open', 'paid');
CREATE TYPE state_range AS RANGE (subtype = state);
CREATE TABLE built AS
SELECT s, bf_add(NULL, s) AS plain, cf_add(NULL, s) AS cuckoo, bf_add(NULL, (1, s)) AS in_row,
       bf_add(NULL, ARRAY[s]) AS in_array, bf_add(NULL, state_range(s, NULL)) AS in_range
FROM (VALUES ('paid'::state)) v (s);

-- Returns the value of an expression over the table "built", or "error" for a key type mismatch.
CREATE FUNCTION pg_temp.evaluate(expression text, OUT result text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT %s FROM built', expression) INTO result;
EXCEPTION WHEN datatype_mismatch THEN
    result := 'error';
END $$;
CREATE VIEW results AS
SELECT string_agg(DISTINCT pg_temp.evaluate(expression), ',')
FROM unnest(ARRAY[
    'plain @> s', 'cuckoo @> s', 'in_row @> (1, s)', 'in_array @> ARRAY[s]',
    'in_range @> state_range(s, NULL)', 'bf_contains_all(plain, ARRAY[s])',
    'bf_add(plain, enum_first(s)) @> s', 'cf_count(cf_remove(cuckoo, s), s) = 0',
    '(plain | bf_add(NULL, enum_first(s))) @> s',
    '(SELECT bf_union_agg(f) @> s FROM unnest(ARRAY[bf_add(NULL, enum_first(s)), plain]) f)'
]) expression;
TABLE results;
SELECT (bf_info(plain)).key_type, (bf_info(in_row)).key_type, (cf_info(cuckoo)).key_type FROM built;
SELECT plain @> 1 FROM built;

-- A rename raises an error until it is undone.
ALTER TYPE state RENAME VALUE 'paid' TO 'closed';
TABLE results;
SELECT plain @> s FROM built;
SELECT plain | bf_add(NULL, s) FROM built;
SELECT bf_add(NULL, s) @> s AS rebuilt FROM built;
-- Probes for the other labels still work.
SELECT plain @> 'open'::state FROM built;
ALTER TYPE state RENAME VALUE 'closed' TO 'paid';
TABLE results;

-- Swapped labels.
BEGIN;
ALTER TYPE state RENAME VALUE 'paid' TO 'temporary';
ALTER TYPE state RENAME VALUE 'open' TO 'paid';
ALTER TYPE state RENAME VALUE 'temporary' TO 'open';
TABLE results;
ROLLBACK;

-- The old label is given to a new value, so every recorded label exists, in the recorded order.
BEGIN;
ALTER TYPE state RENAME VALUE 'paid' TO 'closed';
ALTER TYPE state ADD VALUE 'paid';
TABLE results;
ROLLBACK;

-- ADD VALUE changes no answer, at any position, also when it renumbers the other labels.
ALTER TYPE state ADD VALUE 'void';
DO $$ BEGIN
    FOR i IN 1..30 LOOP
        EXECUTE format('ALTER TYPE state ADD VALUE %L BEFORE %L', 'step ' || i, 'paid');
    END LOOP;
END $$;
SELECT enumsortorder > 3 AS is_renumbered FROM pg_enum
WHERE enumtypid = 'state'::regtype AND enumlabel = 'void';
TABLE results;
SELECT array_agg(k) FROM built, unnest(enum_range(s)) k WHERE plain @> k;

-- An add records the new labels, so that a rename of one of them is detected too.
UPDATE built SET s = 'void', plain = plain | bf_add(NULL, 'void'::state),
    cuckoo = cf_add_all(cuckoo, ARRAY['void'::state]), in_row = bf_add(in_row, (1, 'void'::state)),
    in_array = bf_add(in_array, ARRAY['void'::state]),
    in_range = bf_add(in_range, state_range('void', NULL));
TABLE results;
BEGIN;
ALTER TYPE state RENAME VALUE 'void' TO 'cancelled';
TABLE results;
ROLLBACK;

-- A call site that has probed before notices a rename in its own transaction.
BEGIN;
DO $$
DECLARE
    f cuckoofilter := cuckoo FROM built;
    key state := 'void';
BEGIN
    FOR i IN 1..2 LOOP
        RAISE NOTICE 'found: %', f @> key;
        ALTER TYPE state RENAME VALUE 'void' TO 'cancelled';
    END LOOP;
END $$;
ROLLBACK;

-- A restore creates the type again, with other OIDs. Here it has more labels, and then fewer.
CREATE SCHEMA restored;
CREATE TYPE restored.state AS ENUM ('new', 'open', 'held', 'paid');
CREATE SCHEMA older;
CREATE TYPE older.state AS ENUM ('open', 'paid');
SELECT bf_contains_each(bf_add(NULL, 'paid'::older.state), enum_range(NULL::restored.state)),
       bf_contains_each(bf_add(NULL, 'paid'::restored.state), enum_range(NULL::older.state));

-- A rename before the dump is detected from the labels alone.
CREATE SCHEMA renamed;
CREATE TYPE renamed.state AS ENUM ('open', 'closed');
SELECT bf_add(NULL, 'paid'::older.state) @> 'closed'::renamed.state;
DROP TYPE renamed.state;
CREATE TYPE renamed.state AS ENUM ('paid', 'open');
SELECT bf_add(NULL, 'paid'::older.state) @> 'open'::renamed.state;

-- A value of version 0.1.0 records no labels. It keeps its answers, and combines with new ones.
\set released '''424c4d460100010040420f00000000007b14ae47e17a843f1000000000000000656e756d20737461746500000000000001000000010000009522597921a8c73991efff0618eb64ec'''
SELECT bf_contains_each(f, keys), bf_contains_each(f | added, keys),
       bf_contains_each(added & (f | added), keys), (f | added) = bf_add(f, 'open'::older.state)
FROM (SELECT :released::bloomfilter, bf_add(NULL, 'open'::older.state), enum_range(NULL::older.state))
    v (f, added, keys);

-- The labels of a large enum extend past the part of a stored value that is read first.
SELECT format('CREATE TYPE restored.large AS ENUM (%s)', string_agg(quote_literal(i), ',')) AS command
FROM generate_series(1, 3000) i \gset
:command;
CREATE TABLE restored.filters AS
SELECT bf_agg(k) AS f FROM unnest(enum_range('1'::restored.large, '2000')) k;
SELECT count(*) FROM restored.filters, unnest(enum_range(NULL::restored.large)) k WHERE f @> k;
SELECT bf_add(NULL, (k, k, k, k)) FROM (VALUES ('1'::restored.large)) v (k);

SET client_min_messages = warning;
DROP SCHEMA restored, older, renamed CASCADE;
DROP VIEW results;
DROP TABLE built;
DROP TYPE state_range, state;
