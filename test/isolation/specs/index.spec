# A filter index has every key that a snapshot sees, whatever runs concurrently.

setup
{
    CREATE TABLE items (id int, name int);
    INSERT INTO items VALUES (1, 1), (2, 2);
    CREATE INDEX items_id ON items USING bloomfilter (id);
    CREATE FUNCTION has_id(key int) RETURNS boolean LANGUAGE plpgsql
        AS $$BEGIN RETURN bf_exists('items_id', key); END$$;
    CREATE FUNCTION wait_for_lock() RETURNS boolean LANGUAGE sql
        AS $$SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL$$;
}

teardown
{
    DROP TABLE items;
    DROP FUNCTION has_id, wait_for_lock;
}

session first
step first_begin { BEGIN; }
step first_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot_taken; }
step first_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT bf_exists('items_id', 4); }
step first_insert { INSERT INTO items VALUES (3, 3); }
step first_insert_slowly
{
    INSERT INTO items SELECT k, k FROM generate_series(10001, 20000) k
    WHERE k <> 10002 OR wait_for_lock();
}
step first_probe_ids { SELECT count(*) AS missing FROM items WHERE NOT has_id(id); }
step first_probe_names { SELECT name, bf_exists('items_name', name) FROM items ORDER BY 1; }
step first_copy_index { SELECT count(*) AS found FROM generate_series(1, 100) k WHERE has_id(k); }
step first_lock { LOCK items IN ACCESS SHARE MODE; }
step first_commit { COMMIT; }

session second
step second_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT bf_exists('items_id', 3); }
step second_insert { INSERT INTO items VALUES (4, 4); }
step second_update { UPDATE items SET name = 10 WHERE id = 1; DELETE FROM items WHERE id = 2; }
step second_build { CREATE INDEX items_name ON items USING bloomfilter (name); }
step second_build_concurrently
{
    CREATE INDEX CONCURRENTLY items_name ON items USING bloomfilter (name);
}
step second_reindex { REINDEX INDEX CONCURRENTLY items_id; }
step second_grow { INSERT INTO items SELECT k, k FROM generate_series(3, 10000) k; }
step second_lock { SELECT pg_advisory_lock(1); }
step second_unlock { SELECT pg_advisory_unlock(1); }
step second_stats { SELECT layers, current_error_rate < error_rate AS holds_rate FROM bf_stats('items_id'); }
step second_commit { COMMIT; }

session third
step third_insert { INSERT INTO items VALUES (5, 5); UPDATE items SET name = 20 WHERE id = 2; }
step third_probe_old { SELECT bf_exists_each('items_id_ccold', ARRAY[1, 3]); }
step third_probe { SELECT bf_exists('items_name', 1); }

# A build includes a deleted row and the old version of a HOT update, which an older snapshot sees.
permutation first_snapshot second_update second_build first_probe_names first_commit

# A concurrent build cannot be probed until it is valid, and then has the rows written meanwhile.
permutation first_begin first_insert second_build_concurrently third_insert third_probe first_commit first_probe_names

# A statement that resolved the name before REINDEX CONCURRENTLY swapped it uses the new index.
permutation first_begin first_lock second_reindex third_probe_old first_commit

# A call site that has copied the index sees another transaction's new layer.
permutation first_begin first_copy_index second_grow first_probe_ids first_commit

# A statement that began before another grew the index loses no key, and adds no layer of its own.
permutation second_lock first_insert_slowly second_grow second_unlock first_probe_ids second_stats

# Each transaction finds the other's key absent and inserts its own, so one must fail.
permutation first_serializable second_serializable first_insert second_insert first_commit second_commit
