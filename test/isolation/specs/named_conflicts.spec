# Writers of a named filter conflict only over the same key. Each filter has 64 shards, so a
# transaction that inserts 2,000 keys one at a time locks every filter row, and compacts each.

setup
{
    DO $$ BEGIN
        PERFORM bf_reserve('seen', 1000, 1e-9), cf_reserve('counted', 1000, 1e-9),
                bf_reserve('recent', 1000, 1e-6, ttl => '4 seconds');
    END $$;
    CREATE FUNCTION insert_range(first int) RETURNS boolean LANGUAGE sql AS $$
        SELECT bool_and(bf_insert('seen', k) AND cf_insert('counted', k))
        FROM generate_series(first, first + 1999) k $$;
}
teardown { DROP FUNCTION insert_range; DROP TABLE seen, counted, recent; }

session compactor
step compactor_begins { BEGIN; }
step compactor_inserts { SELECT insert_range(10000); }
step compactor_inserts_more { SELECT insert_range(20000); }
step compactor_commits { COMMIT; }
step compactor_rolls_back { ROLLBACK; }

session a
step a_begins { BEGIN; }
step a_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1 AS snapshot; }
step a_inserts { SELECT bf_insert('seen', 1), cf_insert('counted', 1); }
step a_inserts_range { SELECT insert_range(30000); }
step a_inserts_batch { SELECT cardinality(bf_insert_each('seen', ARRAY(SELECT generate_series(1, 2000)))); }
step a_inserts_recent { SELECT bf_insert('recent', 1); }
step a_sleeps_one_generation { SELECT pg_sleep(1); }
step a_savepoint { SAVEPOINT s; }
step a_rolls_back_to { ROLLBACK TO s; }
step a_commits { COMMIT; }
step a_rolls_back { ROLLBACK; }

session b
step b_repeatable_read { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS snapshot; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1 AS snapshot; }
step b_inserts { SELECT bf_insert('seen', 1), cf_insert('counted', 1, if_absent => true); }
step b_inserts_range { SELECT insert_range(40000); }
step b_inserts_recent { SELECT bf_insert('recent', 1); }
step b_deletes { SELECT cf_delete('counted', 1); }
step b_probes { SELECT bf_exists('seen', 1), cf_exists('counted', 1); }
step b_probes_range
{
    SELECT bool_and(bf_exists('seen', k) AND cf_exists('counted', k)) AS all_found
    FROM generate_series(40000, 41999) k;
}
step b_commits { COMMIT; }

# Different keys never wait or fail, not even the first keys of a filter with no key type.
permutation a_begins a_inserts_range b_inserts_range a_rolls_back b_probes_range
permutation a_serializable b_serializable a_inserts_range b_inserts_range a_commits b_commits b_probes_range
permutation compactor_inserts b_repeatable_read a_inserts_range b_inserts_range b_probes_range b_commits

# A key row is the key's lock, also across a compaction of its shard.
permutation compactor_begins compactor_inserts a_begins a_inserts compactor_commits b_inserts compactor_inserts_more a_commits
permutation compactor_begins compactor_inserts a_begins a_inserts compactor_commits b_inserts compactor_inserts_more a_rolls_back

# A key that is being compacted is present, and can be deleted without waiting.
permutation compactor_begins compactor_inserts a_inserts compactor_inserts_more b_inserts b_deletes compactor_commits b_probes
permutation compactor_begins compactor_inserts a_inserts compactor_inserts_more b_inserts b_deletes compactor_rolls_back b_probes

# A key that was committed after the snapshot is a conflict, also once it has been compacted.
permutation b_repeatable_read a_inserts compactor_inserts b_inserts b_commits

# A rollback to a savepoint releases the key.
permutation a_begins a_savepoint a_inserts b_inserts a_rolls_back_to a_commits

# A bulk write holds every key of the shards that it changes.
permutation a_begins a_inserts_batch b_inserts a_commits

# A key in progress conflicts across the boundary between two generations of a sliding window.
permutation a_begins a_inserts_recent a_sleeps_one_generation b_inserts_recent a_commits
