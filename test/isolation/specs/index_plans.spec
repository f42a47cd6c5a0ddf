# Plans that use a filter index give the results of the plans that do not.

setup
{
    CREATE TABLE accounts (id int, balance int);
    INSERT INTO accounts SELECT id, 0 FROM generate_series(1, 20000) id;
    CREATE INDEX ON accounts (id);
    CREATE INDEX ON accounts USING bloomfilter (id);
    CREATE INDEX ON accounts USING bloomfilter (balance);
    CREATE TABLE requests AS SELECT id FROM generate_series(20000, 22000) id;
    ANALYZE accounts, requests;

    CREATE FUNCTION uses_filter(query text) RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
        plan text;
    BEGIN
        EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
        RETURN plan LIKE '%Bloom Filter%';
    END $$;
}

teardown
{
    DROP TABLE accounts, requests;
    DROP FUNCTION uses_filter;
}

session reader
setup
{
    DEALLOCATE ALL;
    PREPARE count_new AS
    SELECT count(*) FROM requests r WHERE NOT EXISTS (SELECT FROM accounts a WHERE a.id = r.id);
    PREPARE lock_matches AS
    SELECT r.id, a.balance FROM requests r JOIN accounts a USING (id) FOR UPDATE;
    PREPARE count_rich AS SELECT count(*) FROM accounts WHERE balance = 100;
}
step check_plans
{
    SELECT uses_filter('EXECUTE count_new') AS anti_join,
           uses_filter('EXECUTE lock_matches') AS inner_join,
           uses_filter('EXECUTE count_rich') AS scan;
}
step reader_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step reader_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step take_snapshot { SELECT count(*) FROM requests; }
step count_new { EXECUTE count_new; }
step count_rich { EXECUTE count_rich; }
step lock_matches { EXECUTE lock_matches; }
step reader_insert { INSERT INTO accounts VALUES (30000, 200); }
step reader_commit { COMMIT; }

session writer
step writer_begin { BEGIN; }
step writer_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step writer_read { SELECT count(*) FROM accounts WHERE balance = 200; }
step writer_insert { INSERT INTO accounts VALUES (21000, 100); }
step change_balance { UPDATE accounts SET balance = 7 WHERE id = 20000; }
step change_keys
{
    UPDATE accounts SET id = 50000 WHERE id = 20000;
    UPDATE requests SET id = 50000 WHERE id = 20000;
}
step change_one_key { UPDATE accounts SET id = 50000 WHERE id = 20000; }
step delete_account { DELETE FROM accounts WHERE id = 20000; }
step reindex { REINDEX TABLE accounts; }
step writer_commit { COMMIT; }

# A row counts once it is committed, and not for an earlier snapshot.
permutation check_plans writer_begin writer_insert count_new writer_commit count_new count_rich
permutation check_plans reader_repeatable count_new writer_insert count_new count_rich reader_commit

# A rebuilt index keeps the deleted keys that an open snapshot can see.
permutation reader_repeatable take_snapshot delete_account reindex check_plans count_new reader_commit

# A row that changed during the wait is rechecked with its new values, which the filter has not seen.
permutation check_plans writer_begin change_balance lock_matches writer_commit
permutation check_plans writer_begin change_keys lock_matches writer_commit
permutation check_plans writer_begin change_one_key lock_matches writer_commit

# Write skew over absent keys fails, also with plans that were cached at READ COMMITTED.
permutation check_plans reader_serializable writer_serializable count_rich writer_read reader_insert writer_insert reader_commit writer_commit
permutation check_plans reader_serializable writer_serializable count_new writer_read reader_insert writer_insert reader_commit writer_commit
