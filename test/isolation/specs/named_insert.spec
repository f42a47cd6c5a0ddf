# Of two transactions that insert one key and commit, at most one is told that it is new.
# The second waits for the first. It then answers under READ COMMITTED, and fails to
# serialize above it.

setup { SELECT bf_reserve('seen', 1000, 1e-6); }
teardown { DROP TABLE seen; }

session first
step set_key_type { SELECT bf_insert('seen', 'other'); }
step fill_shards { SELECT count(bf_insert('seen', i::text)) FROM generate_series(1, 600) i; }
step first_inserts { BEGIN; SELECT bf_insert('seen', 'key'); }
step first_commits { COMMIT; }
step first_rolls_back { ROLLBACK; }
step rebuild { BEGIN; TRUNCATE seen; SELECT bf_insert('seen', 'key'); }

session second
step read_committed { BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable_read { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step take_snapshot { SELECT 1 AS one; }
step second_inserts { SELECT bf_insert('seen', 'key'); }
step inserts_integer { SELECT bf_insert('seen', 1); }
step probes { SELECT bf_exists('seen', 'key'); }
step probes_by_oid { SELECT bf_exists(oid, 'key') FROM pg_class WHERE relname = 'seen'; }
step second_ends { COMMIT; }

# They race for the key type, for a shard's first row, and for a row that is there.
permutation first_inserts read_committed second_inserts first_commits second_ends
permutation first_inserts read_committed inserts_integer first_commits second_ends
permutation first_inserts read_committed inserts_integer first_rolls_back second_ends
permutation first_inserts serializable second_inserts first_commits second_ends
permutation set_key_type first_inserts read_committed second_inserts first_commits second_ends
permutation set_key_type first_inserts repeatable_read second_inserts first_commits second_ends
permutation set_key_type first_inserts repeatable_read second_inserts first_rolls_back second_ends
permutation fill_shards first_inserts read_committed second_inserts first_commits second_ends
permutation fill_shards first_inserts read_committed second_inserts first_rolls_back second_ends
permutation fill_shards first_inserts repeatable_read second_inserts first_commits second_ends
permutation fill_shards first_inserts serializable second_inserts first_commits second_ends

# A probe never waits for an insert, and sees its snapshot.
permutation first_inserts read_committed probes first_commits probes second_ends
permutation first_inserts repeatable_read probes first_commits probes second_ends

# A key that is there before and after a rebuild is never absent.
permutation first_inserts first_commits rebuild read_committed probes_by_oid first_commits second_ends
permutation first_inserts first_commits repeatable_read take_snapshot rebuild first_commits probes second_ends
