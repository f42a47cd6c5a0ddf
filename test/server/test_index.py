"""The filter index on real servers: crashes, standbys, progress, cancellation and other types."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from named_support import assert_sqlstate, fetch_value, wait_until

WRITER_COUNT = 8
BATCH_SIZE = 250

# Enough to fill one page of an index with an error_rate of 0.01.
LEAF_KEY_COUNT = 5000

COUNT_MISSING = """
    SELECT count(*) FILTER (WHERE NOT bf_exists('items_id', id)),
           count(*) FILTER (WHERE NOT bf_exists('items_pair', (id, id % 7)))
    FROM items"""


def start_primary(new_cluster, **settings):
    primary = new_cluster(**settings)
    with primary.connect() as db:
        db.execute("""
            CREATE EXTENSION bloomfilter;
            CREATE TABLE items (id bigint);
            CREATE INDEX items_id ON items USING bloomfilter (id);
            CREATE INDEX items_pair ON items USING bloomfilter (id, (id % 7))
                WITH (error_rate = 1e-7, capacity = 3000);
            CREATE UNLOGGED TABLE unlogged AS SELECT 1 AS id;
            CREATE INDEX unlogged_id ON unlogged USING bloomfilter (id)""")
    return primary


def wait_for_replay(primary, standby):
    with primary.connect() as db, standby.connect() as replica:
        lsn = fetch_value(db, "SELECT pg_current_wal_flush_lsn()::text")
        wait_until(lambda: fetch_value(replica, "SELECT pg_last_wal_replay_lsn() >= %s", lsn))


def crash_during_inserts(primary, row_count):
    """Runs the writers until row_count rows are committed, then crashes the server."""
    committed_counts = [0] * WRITER_COUNT
    is_crashing = threading.Event()

    def insert_batches(writer):
        try:
            with primary.connect() as db:
                # This adds a page image to each record, which is too much WAL for all writers.
                if writer == 0:
                    db.execute("SET wal_consistency_checking = generic")
                while True:
                    first = writer * 10**9 + committed_counts[writer]
                    db.execute("INSERT INTO items SELECT generate_series(%s::bigint, %s)",
                               [first, first + BATCH_SIZE - 1])
                    committed_counts[writer] += BATCH_SIZE
        except psycopg.OperationalError:
            assert is_crashing.is_set()

    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        writers = [pool.submit(insert_batches, writer) for writer in range(WRITER_COUNT)]
        try:
            wait_until(lambda: sum(committed_counts) >= row_count and all(committed_counts))
        finally:
            is_crashing.set()
            primary.stop("immediate")
        for writer in writers:
            writer.result()
    return sum(committed_counts)


# With full_page_writes off, only the index's own page images initialize pages during recovery.
@pytest.mark.parametrize("full_page_writes", ["on", "off"])
def test_no_key_is_lost_in_a_crash_during_growth(new_cluster, new_standby, full_page_writes):
    """The standby also stops with an error if redo gives a page that differs from the primary's."""
    primary = start_primary(new_cluster, full_page_writes=full_page_writes, wal_keep_size="1GB",
                            synchronous_commit="on")
    standby = new_standby(primary, wal_retrieve_retry_interval="50ms")
    committed_count = crash_during_inserts(primary, 50000)
    primary.start()
    with primary.connect() as db:
        db.execute("CREATE INDEX items_built ON items USING bloomfilter (id) WITH (capacity = 1e7)")
    wait_for_replay(primary, standby)
    for cluster in primary, standby:
        with cluster.connect() as db:
            assert fetch_value(db, "SELECT count(*) FROM items") >= committed_count
            assert db.execute(COUNT_MISSING).fetchone() == (0, 0)
            assert fetch_value(db, "SELECT bool_and(bf_exists('items_built', id)) FROM items")
            assert fetch_value(db, "SELECT layers >= 3 AND current_error_rate < error_rate"
                                   " FROM bf_stats('items_id')")

    with standby.connect() as db:
        assert_sqlstate(db, "SELECT bf_exists('unlogged_id', 1)", "55000", "unlogged")
    with primary.connect() as db:
        db.execute("INSERT INTO unlogged VALUES (2)")
        assert fetch_value(db, "SELECT bf_exists_each('unlogged_id', ARRAY[1, 2])") == [False, True]


def test_an_index_built_without_wal_survives_a_crash(new_cluster):
    cluster = start_primary(new_cluster, wal_level="minimal", max_wal_senders=0,
                            synchronous_commit="on")
    with cluster.connect() as db:
        db.execute("TRUNCATE items; INSERT INTO items SELECT generate_series(1, 5000)")
        db.execute("INSERT INTO items SELECT generate_series(5001, 6000)")
    cluster.restart("immediate")
    with cluster.connect() as db:
        assert fetch_value(db, "SELECT count(*) FROM items") == 6000
        assert db.execute(COUNT_MISSING).fetchone() == (0, 0)


def test_a_bulk_insert_tolerates_buffer_eviction(new_cluster):
    """Each index has more pages than its buffer pool, so the cached buffer IDs become stale."""
    with start_primary(new_cluster, shared_buffers=128, temp_buffers=100).connect() as db:
        for name, persistence in ("shared", ""), ("private", "TEMP"):
            db.execute(f"""
                CREATE {persistence} TABLE {name} (id int);
                CREATE INDEX {name}_id ON {name} USING bloomfilter (id) WITH (capacity = 8e5);
                INSERT INTO {name} SELECT generate_series(1, 10000)""")
            assert fetch_value(db, f"SELECT pg_relation_size('{name}_id') / 8192") > 128
            assert fetch_value(
                db, f"SELECT count(*) FROM {name} WHERE bf_exists('{name}_id', id)") == 10000


def create_partitions(db, table, partition_counts, first_key=1):
    """Adds and fills the partitions one at a time, on each level."""
    partition_count, *subpartition_counts = partition_counts
    key_count = LEAF_KEY_COUNT * math.prod(subpartition_counts)
    for number in range(partition_count):
        low = first_key + number * key_count
        db.execute(f"CREATE TABLE {table}_{number} PARTITION OF {table}"
                   f" FOR VALUES FROM ({low}) TO ({low + key_count})"
                   + " PARTITION BY RANGE (id)" * bool(subpartition_counts))
        if subpartition_counts:
            create_partitions(db, f"{table}_{number}", subpartition_counts, low)
        else:
            db.execute(f"INSERT INTO {table}_{number}"
                       f" SELECT generate_series({low}, {low + key_count - 1})")


def check_partitioned_index(db, index):
    """The index has the sampled keys, and holds its error_rate of 0.01 as a whole."""
    assert fetch_value(db, f"SELECT bool_and(bf_exists('{index}', id))"
                           " FROM facts WHERE mod(id, 100) = 0")
    assert fetch_value(db, "SELECT count(*) FROM generate_series(1, 10000) k"
                           f" WHERE bf_exists('{index}', -k)") <= 100
    assert fetch_value(db, "SELECT error_rate = 0.01 AND current_error_rate < 0.01"
                           f" FROM bf_stats('{index}')")


@pytest.mark.parametrize("partition_counts", [[1], [24], [200], [6, 4]], ids=str)
def test_partitions_share_the_error_rate(server, db, partition_counts):
    create_index = "CREATE INDEX {} ON facts USING bloomfilter (id) WITH (error_rate = 0.01)"
    db.execute("CREATE TABLE facts (id int) PARTITION BY RANGE (id)")
    db.execute(create_index.format("before_partitions"))
    create_partitions(db, "facts", partition_counts)
    db.execute(create_index.format("after_partitions"))
    check_partitioned_index(db, "before_partitions")
    check_partitioned_index(db, "after_partitions")

    if partition_counts == [24]:
        dump = server.run_client("pg_dump", "--table=facts*", db.info.dbname)
        db.execute("DROP TABLE facts")
        server.run_client("psql", "--set=ON_ERROR_STOP=1", db.info.dbname, input=dump)
        check_partitioned_index(db, "before_partitions")


def test_a_present_key_writes_no_wal(db):
    db.execute("CREATE TABLE items (id int); CREATE INDEX ON items USING bloomfilter (id)")
    explain = "EXPLAIN (ANALYZE, WAL, FORMAT JSON) INSERT INTO items VALUES (1)"
    assert [fetch_value(db, explain)[0]["Plan"]["WAL Records"] for _ in range(2)] == [2, 1]


def test_a_build_reports_progress_and_can_be_cancelled(db, connect):
    db.execute("""
        CREATE TABLE items AS SELECT generate_series(1, 10000) AS id;
        CREATE FUNCTION wait_at_row(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
            BEGIN
                IF id = 5000 THEN PERFORM pg_sleep(60); END IF;
                RETURN id;
            END $$""")
    builder = connect()
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(builder.execute,
                            "CREATE INDEX ON items USING bloomfilter (wait_at_row(id))")
        try:
            wait_until(lambda: fetch_value(db, "SELECT wait_event = 'PgSleep' FROM pg_stat_activity"
                                               " WHERE pid = %s", builder.info.backend_pid))
            progress = db.execute("SELECT phase, blocks_done, blocks_total"
                                  " FROM pg_stat_progress_create_index").fetchall()
        finally:
            builder.cancel()
        assert isinstance(build.exception(), psycopg.errors.QueryCanceled)
    assert progress == db.execute("""
        SELECT 'building index: scanning table', (ctid::text::point)[0],
               pg_relation_size('items') / 8192
        FROM items WHERE id = 5000""").fetchall()


def test_a_layer_can_span_files(db):
    """The index takes over 1 GB, but only the blocks that have keys are written."""
    db.execute("""
        CREATE TABLE items AS SELECT generate_series(1, 50) AS id;
        CREATE INDEX items_id ON items USING bloomfilter (id) WITH (capacity = 1e9);
        INSERT INTO items SELECT generate_series(51, 100)""")
    assert fetch_value(db, "SELECT pg_relation_size('items_id')") > 2**30
    assert fetch_value(db, "SELECT array_agg(k) FROM generate_series(1, 200) k"
                           " WHERE bf_exists('items_id', k)") == list(range(1, 101))


def test_types_of_other_extensions(db):
    db.execute("""
        CREATE EXTENSION citext;
        CREATE EXTENSION isn;
        CREATE TABLE books (title citext, number isbn13);
        INSERT INTO books VALUES ('Dune', '9780441013593');
        CREATE INDEX titles ON books USING bloomfilter (title);
        CREATE INDEX numbers ON books USING bloomfilter (number);
        ALTER TYPE citext RENAME TO folded_text""")
    assert fetch_value(db, "SELECT bf_exists('titles', 'DUNE'::folded_text)"
                           " AND bf_exists('numbers', number) FROM books")
    assert_sqlstate(db, "CREATE INDEX ON books USING bloomfilter (number) WITH (error_rate = 1e-9)",
                    "54000", "32-bit")


def test_a_nondeterministic_collation_is_rejected(db, icu):
    db.execute("""
        CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE users (name text COLLATE folded)""")
    assert_sqlstate(db, "CREATE INDEX ON users USING bloomfilter (name)", "0A000", "folded")
    db.execute('CREATE INDEX ON users USING bloomfilter (name COLLATE "C")')


def test_unreadable_leaves_raise_an_error(db, connect):
    db.execute("""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw;
        CREATE TABLE facts (id int) PARTITION BY LIST (id);
        CREATE FOREIGN TABLE facts_1 PARTITION OF facts FOR VALUES IN (1) SERVER remote;
        CREATE INDEX facts_id ON facts USING bloomfilter (id);
        CREATE TEMP TABLE private (id int);
        CREATE INDEX private_id ON private USING bloomfilter (id)""")
    assert_sqlstate(db, "SELECT bf_exists('facts_id', 1)", "55000", "facts_1")
    index = fetch_value(db, "SELECT 'private_id'::regclass::oid")
    assert_sqlstate(connect(), f"SELECT bf_exists({index}::regclass, 1)", "55000",
                    "another session")


def test_a_corrupted_metapage_raises_an_error(new_cluster):
    cluster = start_primary(new_cluster)
    with cluster.connect() as db:
        path = cluster.data / fetch_value(db, "SELECT pg_relation_filepath('items_id')")
    cluster.stop()
    with open(path, "r+b") as file:
        file.write(bytes(8192))
    cluster.start()
    with cluster.connect() as db:
        assert_sqlstate(db, "SELECT bf_exists('items_id', 1)", "XX002", "invalid metapage")
        db.execute("REINDEX INDEX items_id; INSERT INTO items VALUES (1)")
        assert db.execute(COUNT_MISSING).fetchone() == (0, 0)
