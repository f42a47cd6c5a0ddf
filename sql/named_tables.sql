-- Whatever is done to a named filter's table, a call gives the correct result or a clear error.
CREATE ROLE regress_named_user;
SELECT bf_reserve('seen', 1000, 1e-6);
SELECT bf_insert_each('seen', ARRAY['a', 'b']);

CREATE FUNCTION evaluate_claim(claim text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    is_correct boolean;
    detail text;
BEGIN
    EXECUTE 'SELECT ' || claim INTO is_correct;
    RETURN CASE WHEN is_correct THEN 'correct' ELSE 'WRONG' END;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN SQLSTATE || ' ' || coalesce(nullif(detail, ''), SQLERRM);
END $$;

-- Makes the change, probes and inserts, and undoes it all.
CREATE FUNCTION test_change(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name oid := 'seen'::regclass;
    probe_result text;
    insert_result text;
BEGIN
    EXECUTE change;
    probe_result := evaluate_claim(format($q$bf_exists(%s, 'a') AND NOT bf_exists(%1$s, 'z')$q$, name));
    insert_result := evaluate_claim(format($q$bf_insert_each(%s, '{a,z,z}'::text[]) = '{f,t,f}'$q$, name));
    RAISE 'undo';
EXCEPTION
    WHEN raise_exception THEN
        RETURN CASE WHEN probe_result = insert_result THEN probe_result ELSE probe_result || '; insert: ' || insert_result END;
    WHEN OTHERS THEN RETURN 'change failed: ' || SQLERRM;
END $$;
\pset format unaligned
\pset tuples_only on

-- Harmless changes.
SELECT test_change('ALTER TABLE seen RENAME TO moved; ALTER TABLE moved RENAME filter TO bits');
SELECT test_change('CREATE SCHEMA elsewhere; ALTER TABLE seen SET SCHEMA elsewhere');
SELECT test_change('ALTER TABLE seen SET UNLOGGED');
SELECT test_change('CLUSTER seen USING seen_pkey');
SELECT test_change('ALTER TABLE seen ADD note text; ALTER TABLE seen DROP note');
SELECT test_change('ALTER TABLE seen DROP CONSTRAINT seen_pkey, ADD PRIMARY KEY (shard, part)');
SELECT test_change('ALTER TABLE seen ALTER filter SET STORAGE extended');
SELECT test_change('CREATE TABLE child () INHERITS (seen)');

-- Edits of its rows.
SELECT test_change('DELETE FROM seen WHERE shard >= 0');
SELECT test_change('UPDATE seen SET filter = bf_create()');
SELECT test_change($$INSERT INTO seen SELECT s, 5, bf_add(NULL, 'q') FROM generate_series(0, 63) s$$);
ALTER TABLE seen DISABLE TRIGGER insert_guard;
SELECT test_change($$INSERT INTO seen SELECT s, 5, bf_add(NULL, 'q') FROM generate_series(0, 63) s$$);
SELECT test_change('INSERT INTO seen SELECT s, 5, bf_add(NULL, 1) FROM generate_series(0, 63) s');
SELECT test_change('INSERT INTO seen SELECT s, 5, NULL FROM generate_series(0, 63) s');
SELECT test_change('INSERT INTO seen VALUES (-1, 5, bf_add(NULL, 1))');
ALTER TABLE seen ENABLE TRIGGER insert_guard;
SELECT test_change('ALTER TABLE seen DISABLE TRIGGER guard; DELETE FROM seen WHERE shard = -1');

-- Rows copied from another filter: all rows into an empty twin, and otherwise an error.
SELECT bf_reserve('twin', 1000, 1e-6), bf_reserve('larger', 1e6, 1e-6);
SELECT bf_insert('twin', 'a'), bf_insert('larger', 'a');
SELECT test_change('TRUNCATE seen; INSERT INTO seen TABLE twin');
SELECT test_change('TRUNCATE seen; INSERT INTO seen SELECT * FROM twin WHERE shard >= 0');
SELECT test_change('INSERT INTO seen TABLE twin ON CONFLICT DO NOTHING');
SELECT test_change('TRUNCATE seen; INSERT INTO seen SELECT * FROM larger WHERE shard < 64');
DROP TABLE twin, larger;

-- Changes to its definition.
SELECT test_change('ALTER TABLE seen ADD note text');
SELECT test_change('ALTER TABLE seen DROP source');
SELECT test_change('ALTER TABLE seen DROP copies');
SELECT test_change('ALTER TABLE seen ALTER filter DROP DEFAULT, ALTER filter TYPE bytea');
SELECT test_change('ALTER TABLE seen ALTER filter DROP DEFAULT');
SELECT test_change('ALTER TABLE seen ALTER filter SET DEFAULT bf_create()');
SELECT test_change(format('ALTER TABLE seen ALTER filter SET DEFAULT %L', bf_create(5)));
SELECT test_change('ALTER TABLE seen DROP CONSTRAINT seen_shard_check');
SELECT test_change('ALTER TABLE seen DROP CONSTRAINT seen_shard_check, ADD CHECK (shard < 100)');
SELECT test_change('ALTER TABLE seen DROP CONSTRAINT seen_pkey');
SELECT test_change('ALTER TABLE seen DROP CONSTRAINT seen_pkey, ADD PRIMARY KEY (part, shard)');
SELECT test_change('CREATE INDEX ON seen ((shard + 1))');
SELECT test_change('CREATE TRIGGER own BEFORE UPDATE ON seen FOR EACH ROW
                    EXECUTE FUNCTION suppress_redundant_updates_trigger()');
SELECT test_change('CREATE TABLE parent (LIKE seen) PARTITION BY LIST (shard);
                    ALTER TABLE parent ATTACH PARTITION seen DEFAULT');

-- Privileges.
SELECT test_change('SET ROLE regress_named_user');
SELECT test_change('GRANT SELECT (filter) ON seen TO PUBLIC; SET ROLE regress_named_user');
SELECT test_change('GRANT SELECT ON seen TO PUBLIC; SET ROLE regress_named_user');
SELECT test_change('GRANT SELECT, INSERT ON seen TO PUBLIC; SET ROLE regress_named_user');
SELECT test_change('GRANT INSERT, UPDATE ON seen TO PUBLIC; SET ROLE regress_named_user');
SELECT test_change('GRANT SELECT, INSERT, UPDATE ON seen TO PUBLIC; SET ROLE regress_named_user');
SELECT test_change('ALTER TABLE seen ENABLE ROW LEVEL SECURITY');

-- What a call site has read is not shown to the next user.
CREATE FUNCTION probe_repeatedly() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..50 LOOP CONTINUE WHEN bf_exists('seen', 'a'); END LOOP;
    RETURN true;
END $$;
SELECT test_change('SELECT probe_repeatedly(); SET ROLE regress_named_user; SELECT probe_repeatedly()');

DROP FUNCTION test_change, evaluate_claim, probe_repeatedly;
DROP TABLE seen;
DROP ROLE regress_named_user;
