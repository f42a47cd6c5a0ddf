"""Named filters under many clients, crashes, dumps and replication."""

import collections
import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from named_support import (assert_sqlstate, fetch_value, run_concurrently, start_blocked_query,
                           wait_until)

FILL = "SELECT cardinality(bf_insert_each('f', ARRAY(SELECT generate_series(1, 20000))))"
ALL_FOUND = "SELECT bool_and(bf_exists('f', i)) FROM generate_series(1, 20000) i"
FORCE_PARALLEL = """SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off"""


def get_total_size(db):
    return fetch_value(db, "SELECT pg_total_relation_size('f')")


@pytest.mark.parametrize("batch_size, key_count", [(1, 300), (100, 2000), (1000, 4000)])
def test_each_key_is_new_for_one_of_eight_clients(connect, batch_size, key_count):
    keys = list(range(key_count))

    def insert_keys(index, connection):
        reserve = "SELECT bf_reserve('f', 1000, 1e-9, if_not_exists => true)"
        new_keys = ["the filter"] if fetch_value(connection, reserve) else []
        order = keys if index % 2 else random.Random(index).sample(keys, key_count)
        for first in range(0, key_count, batch_size):
            batch = order[first:first + batch_size]
            results = fetch_value(connection, "SELECT bf_insert_each('f', %s::int[])", batch)
            new_keys += itertools.compress(batch, results)
        return new_keys

    new_keys = sum(run_concurrently([connect() for _ in range(8)], insert_keys), [])
    assert collections.Counter(new_keys) == collections.Counter(keys + ["the filter"])


# Changes each filter for each key, and logs the results in the same transaction.
CHANGE_KEYS = """
    INSERT INTO log SELECT key, bf_insert('seen', key), bf_insert('recent', key),
        CASE WHEN %s THEN -cf_delete('counted', key)::int
             ELSE cf_insert('counted', key)::int * 0 + 1 END
    FROM unnest(%s::int[]) key"""


def run_random_transaction(db, generator, keys, name):
    """`keys` are ascending, so any deadlock is one between different keys."""
    level = generator.choice(["READ COMMITTED"] * 4 + ["REPEATABLE READ", "SERIALIZABLE"])
    db.execute(f"BEGIN ISOLATION LEVEL {level}")
    for first in range(0, len(keys), 5):
        db.execute("SAVEPOINT s")
        db.execute(CHANGE_KEYS, [generator.random() < 0.4, keys[first:first + 5]])
        db.execute("ROLLBACK TO s" if generator.random() < 0.2 else "RELEASE s")
    ending = "ROLLBACK" if generator.random() < 0.2 else "COMMIT"
    if generator.random() < 0.3:
        db.execute(f"PREPARE TRANSACTION '{name}'")
        ending += f" PREPARED '{name}'"
    db.execute(ending)


def test_sixteen_clients_and_a_crash_lose_no_key_and_report_none_new_twice(new_cluster):
    cluster = new_cluster(max_prepared_transactions=32, max_connections=40)
    name = cluster.create_database()
    with cluster.connect(name) as db:
        db.execute("""
            SELECT bf_reserve('seen', 1000, 1e-9), cf_reserve('counted', 1000, 1e-9),
                   bf_reserve('recent', 1000, 1e-8, ttl => '1 hour');
            CREATE TABLE log (key int, is_new boolean, is_new_in_window boolean, copies int)""")
    finished = []

    def run_client(index):
        generator = random.Random(index)
        with cluster.connect(name) as db:
            for number in itertools.count():
                first_key = len(finished) * 5
                keys = sorted(generator.sample(range(first_key, first_key + 1000), 15))
                try:
                    run_random_transaction(db, generator, keys, f"{index}_{number}")
                except psycopg.errors.SerializationFailure:
                    db.execute("ROLLBACK")
                finished.append(index)

    with ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(run_client, index) for index in range(16)]
        try:
            wait_until(lambda: len(finished) > 1000 or any(c.done() for c in clients), timeout=120)
            assert [client.exception() for client in clients if client.done()] == []
        finally:
            cluster.stop("immediate")
    cluster.start()

    with cluster.connect(name) as db:
        for (gid,) in db.execute("SELECT gid FROM pg_prepared_xacts").fetchall():
            db.execute(f"COMMIT PREPARED '{gid}'")
        db.execute("""CREATE TABLE totals AS
            SELECT key, sum(is_new::int) AS new_count, sum(is_new_in_window::int) AS window_count,
                   sum(copies)::int AS copies FROM log GROUP BY key""")
        assert fetch_value(db, "SELECT count(*) FROM totals") > 1000
        assert db.execute("""
            SELECT * FROM totals
            WHERE (new_count, window_count) <> (1, 1) OR copies < 0
                OR NOT bf_exists('seen', key) OR NOT bf_exists('recent', key)
                OR cf_exists('counted', key) <> (copies > 0)""").fetchall() == []
        assert fetch_value(db, """SELECT true = ALL (cf_delete_each('counted',
            ARRAY(SELECT key FROM totals, generate_series(1, copies))))""")
        assert fetch_value(db, "SELECT cardinality FROM cf_stats('counted')") == 0


@pytest.mark.parametrize("prefix, options", [("bf", ""), ("bf", ", ttl => '1 day'"), ("cf", "")])
@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_a_new_false_positive_is_not_a_serialization_failure(db, connect, prefix, options, level):
    insert = f"SELECT {prefix}_insert_each('f', %s::int[])"
    probe = f"SELECT {prefix}_exists_each('f', %s::int[])"
    db.execute(f"SELECT {prefix}_reserve('f', 40000, 0.2, 'int'{options})")
    writer, late_writer = connect(), connect()
    for connection in writer, late_writer:
        connection.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT 1")
    for first in range(1, 40000, 500):
        db.execute(insert, [list(range(first, first + 500))])
    candidates = list(range(-20000, 0))
    keys = list(itertools.compress(candidates, fetch_value(db, probe, candidates)))[:100]
    assert len(keys) > 10

    assert all(fetch_value(writer, insert, keys))
    assert all(fetch_value(writer, probe, keys))
    writer.execute("COMMIT")

    # A change to the key itself is a conflict, also after compaction and vacuum.
    db.execute(f"SELECT count({prefix}_insert('f', k)) FROM generate_series(50000, 60000) k")
    db.execute("VACUUM f")
    assert_sqlstate(late_writer, f"SELECT {prefix}_insert('f', {keys[0]})", "40001")


@pytest.mark.parametrize("prefix", ["bf", "cf"])
def test_a_batch_in_under_half_of_the_shards_locks_only_its_keys(db, connect, prefix):
    insert = f"SELECT true = ALL ({prefix}_insert_each('f', ARRAY(SELECT generate_series({{}}))))"
    db.execute(f"SELECT {prefix}_reserve('f', 1e6, 0.01, 'int')")
    db.execute("BEGIN;" + insert.format("1, 1000"))
    other = connect()
    other.execute("SET lock_timeout = '1 ms'")
    assert fetch_value(other, insert.format("1001, 2000"))
    for key in range(1, 101):
        assert_sqlstate(other, f"SELECT {prefix}_insert('f', {key})", "55P03")


def test_parallel_workers_see_the_transactions_own_keys(db, connect):
    db.execute("SELECT bf_reserve('f', 1e4, 1e-9);"
               f"CREATE TABLE t AS SELECT generate_series(1, 5000) k; {FORCE_PARALLEL}")
    db.execute("BEGIN")
    assert fetch_value(db, "SELECT bool_and(bf_insert('f', k)) FROM t")
    blocked = start_blocked_query(connect(), connect(), "SELECT bf_insert('f', 5000)")
    [explained] = fetch_value(
        db, "EXPLAIN (ANALYZE, FORMAT JSON) SELECT k FROM t WHERE NOT bf_exists('f', k)")
    assert explained["Plan"]["Workers Launched"] > 0
    assert explained["Plan"]["Actual Rows"] == 0
    db.execute("COMMIT")
    assert blocked.result() is False


@pytest.mark.parametrize("rewrite", ["ALTER TABLE f SET UNLOGGED", f"TRUNCATE f; {FILL}"])
def test_an_open_cursor_follows_its_transactions_rewrite(db, rewrite):
    db.execute(f"SELECT bf_reserve('f'); {FILL}")
    db.execute("BEGIN; DECLARE c CURSOR FOR SELECT bf_exists('f', i) FROM generate_series(1, 2) i")
    assert fetch_value(db, "FETCH c")
    db.execute(rewrite)
    assert fetch_value(db, "FETCH c")


def test_own_ddl_does_not_hide_a_concurrent_reload(db, connect):
    db.execute(f"SELECT bf_reserve('f'); {FILL}")
    reader = connect()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.execute(f"TRUNCATE f; {FILL}")
    reader.execute("GRANT SELECT ON f TO PUBLIC")
    assert_sqlstate(reader, "SELECT bf_exists('f', 1)", "40001")


def test_a_cached_copy_is_not_reused_while_a_transaction_is_listed_twice(new_cluster):
    """PREPARE TRANSACTION waits for a missing standby, with its xid twice in each snapshot."""
    cluster = new_cluster(max_prepared_transactions=2, synchronous_standby_names="missing",
                          synchronous_commit="local")
    name = cluster.create_database()
    with (cluster.connect(name) as db, cluster.connect(name) as preparer,
          cluster.connect(name) as writer, cluster.connect(name) as reader):
        db.execute("""
            SELECT bf_reserve('f', 1000, 1e-6, 'int'), pg_advisory_lock(1); CREATE TABLE t ();
            CREATE FUNCTION probe_across_wait(OUT result boolean) LANGUAGE plpgsql AS $$
            BEGIN
                FOR i IN 1..100 LOOP
                    IF i = 100 THEN PERFORM pg_advisory_lock(1); END IF;
                    result := bf_exists('f', 1);
                END LOOP;
            END $$""")
        preparer.execute("SET synchronous_commit = on; BEGIN; INSERT INTO t DEFAULT VALUES")
        writer.execute("BEGIN; SELECT bf_insert('f', 1)")
        db.execute("INSERT INTO t DEFAULT VALUES")
        found = start_blocked_query(db, reader, "SELECT probe_across_wait()")
        prepared = ThreadPoolExecutor(1).submit(preparer.execute, "PREPARE TRANSACTION 'p'")
        wait_until(lambda: fetch_value(
            db, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
        writer.execute("COMMIT")
        db.execute("SELECT pg_advisory_unlock(1)")
        is_found = found.result()
        preparer.cancel()
        prepared.result()
        assert is_found


def test_partitions_share_one_copy_that_other_invalidations_keep(db, connect):
    db.execute(f"SELECT bf_reserve('f', 1e5); {FILL};"
               "CREATE TABLE t (k int) PARTITION BY HASH (k); CREATE TABLE unrelated ()")
    for remainder in range(20):
        db.execute(f"CREATE TABLE t{remainder} PARTITION OF t "
                   f"FOR VALUES WITH (MODULUS 20, REMAINDER {remainder})")
    db.execute("INSERT INTO t SELECT generate_series(1, 20000)")
    scan_count = "SELECT pg_stat_get_xact_numscans('f_pkey'::regclass)"
    copy_count = "SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'bloomfilter shards'"
    db.execute("BEGIN; DECLARE c CURSOR FOR SELECT k FROM t WHERE bf_exists('f', k); MOVE 500 IN c")
    old_scan_count = fetch_value(db, scan_count)
    connect().execute("TRUNCATE unrelated")
    assert fetch_value(db, "SELECT count(*) FROM unrelated") == 0
    assert db.execute("MOVE ALL IN c").rowcount == 19500
    assert fetch_value(db, scan_count) == old_scan_count
    assert fetch_value(db, copy_count) == 1


def test_the_copies_of_all_filters_stay_within_the_memory_limit(db):
    db.execute("""SELECT bf_reserve('f', 5e5, 1e-9), bf_reserve('g', 5e5, 1e-9);
        SELECT cardinality(bf_insert_each('f', ARRAY(SELECT generate_series(1, 100000))));
        SELECT bf_merge_filters('g', 'f');
        SET work_mem = '64kB'; SET maintenance_work_mem = '1MB'""")
    assert get_total_size(db) > 2 * 2**20
    db.execute("BEGIN")
    assert fetch_value(db, """
        SELECT bool_and(bf_exists('f', i) = (i > 0) AND bf_exists('g', i) = (i > 0))
        FROM generate_series(-5000, 5000) i""")
    assert 2**19 < fetch_value(db, """SELECT sum(total_bytes) FROM pg_backend_memory_contexts
                                      WHERE name = 'bloomfilter shards'""") < 1.05 * 2**20


def test_a_long_transaction_counts_every_copy_in_a_cuckoo_filter(db):
    """Random inserts, deletes and savepoints, against an exact multiset."""
    generator = random.Random(1)
    savepoints = [collections.Counter()]
    db.execute("SELECT cf_reserve('f', 1000, 1e-9); BEGIN")
    for _ in range(4000):
        key, action, expected = generator.randrange(300), generator.random(), savepoints[-1]
        if action < 0.55:
            if_absent = action < 0.1
            is_new = fetch_value(db, f"SELECT cf_insert('f', {key}, {if_absent})")
            assert is_new == (expected[key] == 0)
            expected[key] += is_new or not if_absent
        elif action < 0.9:
            assert fetch_value(db, f"SELECT cf_delete('f', {key})") == (expected[key] > 0)
            expected[key] -= expected[key] > 0
        elif action < 0.97:
            assert fetch_value(db, f"SELECT cf_exists('f', {key})") == (expected[key] > 0)
        elif action < 0.985 or len(savepoints) == 1:
            db.execute("SAVEPOINT a")
            savepoints.append(expected.copy())
        elif action < 0.992:
            db.execute("ROLLBACK TO a; RELEASE a")
            savepoints.pop()
        else:
            db.execute("RELEASE a")
            savepoints[-2:] = [expected]
    db.execute("COMMIT")
    assert fetch_value(db, "SELECT true = ALL (cf_delete_each('f', %s::int[]))",
                       list(savepoints[-1].elements()))
    assert fetch_value(db, "SELECT cardinality FROM cf_stats('f')") == 0


def test_a_cursor_finds_keys_that_its_transaction_deletes_later(db):
    db.execute("""
        SELECT cf_reserve('f', 1e4, 1e-9); CREATE TABLE t AS SELECT generate_series(1, 600) k;
        BEGIN; SELECT cf_insert('f', k) FROM t;
        DECLARE c CURSOR FOR SELECT count(*) FROM t WHERE cf_exists('f', k);
        SELECT cf_delete('f', k) FROM t""")
    assert fetch_value(db, "SELECT count(*) FROM t WHERE cf_exists('f', k)") == 0
    assert fetch_value(db, "FETCH c") == 600


def test_growth_beside_a_long_snapshot_is_bounded(db, connect):
    db.execute(f"SELECT bf_reserve('f', 1e5); {FILL}")
    old_size = get_total_size(db)
    connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.execute("DO $$ BEGIN FOR i IN 1..10000 LOOP PERFORM bf_insert('f', -i); COMMIT; END LOOP; "
               "END $$")
    assert get_total_size(db) - old_size < 150 * 10000
    assert fetch_value(db, ALL_FOUND)


def test_a_sliding_window_keeps_a_key_for_one_ttl_after_its_latest_insert(db):
    """Each check uses the times around the calls, so a slow machine cannot fail it."""
    ttl = 0.4
    generator = random.Random(1)
    latest_inserts = {}
    checks = collections.Counter()
    db.execute(f"SELECT bf_reserve('f', 1e4, 1e-8, ttl => '{ttl} s')")
    deadline = time.time() + 4 * ttl
    while time.time() < deadline or len(checks) < 2:
        keys = generator.sample(range(20000), generator.choice([1, 30, 600]))
        function = generator.choice(["bf_insert_each", "bf_exists_each"])
        start = time.time()
        results = fetch_value(db, f"SELECT {function}('f', %s::int[])", keys)
        end = time.time()
        for key, result in zip(keys, results):
            is_present = result == (function == "bf_exists_each")
            insert_start, insert_end = latest_inserts.get(key, (0, 0))
            assert is_present or end > insert_start + ttl
            assert not is_present or start < insert_end + 1.25 * ttl
            if key in latest_inserts:
                checks[is_present] += 1
            if function == "bf_insert_each":
                latest_inserts[key] = start, end
        time.sleep(0.02)
    assert fetch_value(db, "SELECT count(*) FROM f WHERE part >= 0 AND shard >= 0") <= 5 * 64


@pytest.mark.parametrize("ttl, days", [("1 month", 31), ("1 year", 366), ("100 years", 36600)])
def test_a_ttl_covers_the_longest_month_or_year(db, ttl, days):
    db.execute(f"SELECT bf_reserve('f', ttl => '{ttl}'), bf_reserve('g', ttl => '{days} days')")
    db.execute("SELECT bf_insert('f', 1), bf_insert('g', 1)")
    assert fetch_value(db, "SELECT f.expires_at = g.expires_at FROM f JOIN g USING (shard) "
                           "WHERE shard >= 0")


@pytest.mark.parametrize("name", ["", "seen urls", '"seen', "seen."])
def test_the_error_for_an_invalid_name_includes_it(db, name):
    assert_sqlstate(db, f"SELECT bf_reserve('{name}')", "42602", f'filter name "{name}" is not')


def test_a_sliding_window_holds_its_rate_over_all_generations(db):
    db.execute("SELECT bf_reserve('f', 200000, 0.01, ttl => '2 s')")
    for generation in range(5):
        db.execute("SELECT pg_sleep(0.5 - extract(epoch FROM clock_timestamp()) % 0.5)")
        db.execute(f"SELECT cardinality(bf_insert_each('f', ARRAY(SELECT generate_series("
                   f"{generation * 50000}, {generation * 50000 + 49999}))))")
    assert 0 < fetch_value(db, """SELECT avg(found::int) FROM unnest(
        bf_exists_each('f', ARRAY(SELECT generate_series(-100000, -1)))) found""") < 0.01


def test_reindexing_concurrently_loses_no_key(db, connect):
    db.execute("SELECT bf_reserve('f', 1e6, 1e-6, 'int')")

    def insert_or_reindex(index, connection):
        for first in range(1, 20000, 500):
            connection.execute("REINDEX TABLE CONCURRENTLY f" if index else
                               f"SELECT bf_insert_each('f', ARRAY(SELECT generate_series({first}, "
                               f"{first + 499})))")

    run_concurrently([connect(), connect()], insert_or_reindex)
    assert fetch_value(db, ALL_FOUND)


def test_the_error_for_a_trigger_like_that_of_pg_repack_names_vacuum_full(db):
    db.execute("""SELECT bf_reserve('f');
        CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER repack_trigger AFTER INSERT OR DELETE OR UPDATE ON f
            FOR EACH ROW EXECUTE FUNCTION log_row()""")
    assert_sqlstate(db, "SELECT bf_insert('f', 1)", "55000", "VACUUM FULL")


@pytest.mark.parametrize("dumps", [[""], ["--inserts"], ["--schema-only", "--data-only"],
                                   ["--schema-only", "--data-only --inserts"]])
def test_a_dump_restores_keys_and_options(server, db, new_path, dumps):
    db.execute(f"""
        SELECT bf_reserve('f', 5000, 1e-6), bf_reserve('empty', 77, 0.1, 'uuid'),
               bf_reserve('recent', ttl => '1 day'), cf_reserve('counted', 1000);
        TRUNCATE empty; {FILL};
        SELECT bf_insert('recent', k), cf_insert('counted', k), cf_delete('counted', k / 2 * 2)
        FROM generate_series(2, 3000) k""")
    dump_path, database = new_path(), server.create_database(extension=False)
    for options in dumps:
        server.run_client("pg_dump", *options.split(), "-f", dump_path, db.info.dbname)
        server.run_client("psql", "-v", "ON_ERROR_STOP=1", "-f", dump_path, database)
    status = "SELECT * FROM bloomfilter_status ORDER BY name::text"
    with server.connect(database) as restored:
        assert restored.execute(status).fetchall() == db.execute(status).fetchall()
        assert fetch_value(restored, ALL_FOUND)
        assert fetch_value(restored, "SELECT bool_and(bf_exists('recent', k)) "
                                     "FROM generate_series(2, 3000) k")
        assert fetch_value(restored, "SELECT bf_insert('f', 0)")
        restored.execute("SET check_function_bodies = off")
        assert_sqlstate(restored, "INSERT INTO f VALUES (0, 9)", "0A000", "not empty")


def test_probes_on_a_standby(new_cluster, new_standby):
    primary = new_cluster()
    name = primary.create_database()
    with primary.connect(name) as db, new_standby(primary).connect(name) as standby:
        db.execute(f"SELECT bf_reserve('f', 1e5, 1e-6); {FILL}")
        wait_until(lambda: fetch_value(standby, "SELECT to_regclass('f') IS NOT NULL"))
        assert fetch_value(standby, ALL_FOUND)
        assert not fetch_value(standby, "SELECT bf_exists('f', 0)")
        assert fetch_value(standby, "SELECT status FROM bloomfilter_status") == "ok"
        assert_sqlstate(standby, "SELECT bf_insert('f', 0)", "25006")


def test_logical_replication_carries_filter_rows_and_key_rows(new_cluster):
    cluster = new_cluster(wal_level="logical", wal_retrieve_retry_interval="50ms")
    name = cluster.create_database()
    with cluster.connect(name) as publisher, cluster.connect(cluster.create_database()) as db:
        for connection in publisher, db:
            connection.execute("SELECT bf_reserve('f', 1e5, 1e-6)")
        publisher.execute("SELECT bf_insert_each('f', ARRAY(SELECT generate_series(1, 500)));"
                          "CREATE PUBLICATION p FOR TABLE f")
        publisher.execute("SELECT pg_create_logical_replication_slot('s', 'pgoutput')")
        db.execute(f"CREATE SUBSCRIPTION s CONNECTION '{cluster.get_conninfo(name)}' "
                   "PUBLICATION p WITH (create_slot = false)")
        wait_until(lambda: fetch_value(
            db, "SELECT srsubstate IN ('s', 'r') FROM pg_subscription_rel"))
        publisher.execute("SELECT count(bf_insert('f', k)) FROM generate_series(1, 20000) k")
        wait_until(lambda: fetch_value(db, ALL_FOUND))
