"""What a probe of a stored filter takes in buffers and memory, and its plans under concurrency."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


def fetch_value(db, query, *parameters):
    return db.execute(query, parameters or None).fetchone()[0]


def build_filter_query(keys):
    """A full bit array of about 6 bytes per key."""
    return f"(SELECT bf_agg(k, {keys}, 1e-9) FROM generate_series(1, {keys}) k)"


def count_buffers(db, query):
    db.execute(query)  # Fills the catalog caches.
    plan = fetch_value(db, f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}")[0]["Plan"]
    return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


def get_cached_megabytes(db):
    return fetch_value(db, "SELECT coalesce(sum(total_bytes), 0) / 2^20 "
                           "FROM pg_backend_memory_contexts "
                           "WHERE name = 'bloomfilter stored values'")


def count_cached_copies(db):
    """The extension's memory, as a multiple of the filter in the table "one"; None for none."""
    return fetch_value(db, """SELECT sum(total_bytes) / (SELECT pg_column_size(f) FROM one)
                              FROM pg_backend_memory_contexts WHERE name LIKE 'bloomfilter%'""")


@pytest.mark.parametrize("capacity", ["n", "1e7"], ids=["bit array", "exact"])
def test_one_probe_touches_as_few_buffers_whatever_the_size(db, capacity):
    db.execute(f"""CREATE TABLE filters AS
        SELECT n, (SELECT bf_agg(k, {capacity}, 1e-9) FROM generate_series(1, n) k) AS f
        FROM unnest(ARRAY[5000, 1000000]) n""")
    small, large = (count_buffers(db, f"SELECT f @> 77 FROM filters WHERE n = {n}")
                    for n in (5000, 1000000))
    assert large <= 2 * small <= 20
    assert count_buffers(db, "SELECT length(f::bytea) FROM filters") > 500


@pytest.fixture
def partitions(db):
    db.execute(f"CREATE TABLE one AS SELECT {build_filter_query(100000)} AS f")
    db.execute("CREATE TABLE flat AS SELECT generate_series(1, 20000) AS k")
    db.execute("CREATE TABLE parts (k int) PARTITION BY HASH (k)")
    for n in range(20):
        db.execute(f"CREATE TABLE part{n} PARTITION OF parts "
                   f"FOR VALUES WITH (MODULUS 20, REMAINDER {n})")
    db.execute("INSERT INTO parts TABLE flat")


def test_partitions_share_one_load_of_a_filter(db, partitions):
    query = "SELECT count(*) FROM {} WHERE (TABLE one) @> k"
    assert count_buffers(db, query.format("parts")) < 1.2 * count_buffers(db, query.format("flat"))


def test_partitions_of_filters_do_not_each_keep_one(db):
    db.execute(f"CREATE TABLE one AS SELECT {build_filter_query(100000)} AS f")
    db.execute("CREATE TABLE days (day int, f bloomfilter) PARTITION BY LIST (day)")
    for day in range(100):
        db.execute(f"CREATE TABLE day{day} PARTITION OF days FOR VALUES IN ({day})")
    db.execute("INSERT INTO days SELECT day, f FROM one, generate_series(0, 99) day")
    with db.transaction():
        db.execute("SET LOCAL work_mem = '64kB'")
        db.execute("""DECLARE hits CURSOR FOR SELECT day FROM days
                      WHERE bf_contains_all(f, ARRAY(SELECT generate_series(1, 1000)))""")
        assert db.execute("MOVE 100 IN hits").rowcount == 100
        assert 1 < count_cached_copies(db) < 40


def test_partitions_share_one_copy_of_a_union(db, partitions):
    with db.transaction():
        db.execute("""DECLARE hits CURSOR FOR SELECT k FROM parts
                      WHERE ((TABLE one) | (TABLE one) | (TABLE one)) @> k""")
        assert db.execute("MOVE 19999 IN hits").rowcount == 19999
        assert 1 < count_cached_copies(db) < 4
    assert count_cached_copies(db) is None


@pytest.mark.parametrize("derived", ["bytes::bloomfilter", "bf_compact(f)", "f | f", "f & f"])
def test_a_join_does_not_derive_a_filter_again_for_each_row(db, derived):
    db.execute("CREATE TABLE one AS SELECT f, f::bytea AS bytes "
               f"FROM {build_filter_query(50000)} one (f)")
    query = f"SELECT bool_and(({derived}) @> k) FROM one, generate_series(1, {{}}) k"
    assert fetch_value(db, query.format(500))
    assert count_buffers(db, query.format(500)) <= 3 * count_buffers(db, query.format(1))


@pytest.mark.parametrize("count, keys", [(2000, 1000), (100, 20000), (10, 400000)],
                         ids=["small", "medium", "each over work_mem"])
@pytest.mark.parametrize("order", ["n % {count}", "n * {count} / 40000"],
                         ids=["alternating", "runs"])
def test_memory_stays_bounded_and_ends_with_the_transaction(db, count, keys, order):
    db.execute(f"""CREATE TABLE filters AS SELECT id, f
        FROM {build_filter_query(keys)} one (f), generate_series(0, {count - 1}) id""")
    db.execute("CREATE INDEX ON filters (id); ANALYZE filters; SET work_mem = '1MB'")
    largest = fetch_value(db, "SELECT max(pg_column_size(f)) / 2^20 FROM filters")
    assert count * largest > 10
    with db.transaction():
        assert fetch_value(db, f"""
            SELECT bool_and((SELECT f @> (1 + n % {keys}) FROM filters
                             WHERE id = {order.format(count=count)}))
            FROM generate_series(0, 39999) n""")
        assert 0 < get_cached_megabytes(db) < 3 + largest
    assert get_cached_megabytes(db) == 0


@pytest.mark.parametrize("removal", ["vacuum", "truncate"])
def test_a_reused_toast_pointer_is_another_filter(new_cluster, removal):
    """Resetting the OID counter simulates its wraparound."""
    cluster = new_cluster()
    name = cluster.create_database()
    insert = "INSERT INTO one SELECT bf_agg({} * k) FROM generate_series(1, 80000) k"
    found = "SELECT all_found({})"
    with cluster.connect(name) as db:
        db.execute(f"""
            CREATE TABLE one (f bloomfilter);
            CREATE TABLE keys AS SELECT generate_series(1, 5000) AS k;
            CREATE FUNCTION all_found(sign int) RETURNS boolean LANGUAGE sql AS
                'SELECT bool_and(f @> sign * k AND (f | f) @> sign * k) FROM one, keys';
            SELECT lo_unlink(lo_create(0)) FROM generate_series(1, 20);
            {insert.format(1)}""")
        toast = fetch_value(
            db, "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'one'")
        value_id = f"SELECT DISTINCT chunk_id FROM {toast}"
        first_id = fetch_value(db, value_id)
        db.execute("VACUUM pg_largeobject_metadata")
    cluster.stop()
    cluster.run_as_owner("pg_resetwal", "--next-oid", first_id - 20, cluster.data)
    cluster.start()

    with cluster.connect(name) as db, cluster.connect(name) as other, db.transaction():
        # With a transaction id, the session's xmin does not advance.
        db.execute("SELECT pg_current_xact_id()" if removal == "truncate" else "SELECT")
        assert fetch_value(db, found.format(1))
        if removal == "truncate":
            db.execute("TRUNCATE one")
        else:
            other.execute("DELETE FROM one")
            other.execute("VACUUM one")
        while fetch_value(db, "SELECT lo_create(0)") < first_id - 1:
            pass
        db.execute(insert.format(-1))
        assert fetch_value(db, value_id) == first_id
        assert fetch_value(db, found.format(-1))


@pytest.mark.parametrize("aggregate, probe", [("bf_agg", "wrapped"), ("cf_agg", "cf_count")])
def test_the_first_query_of_a_session_materializes_its_filter(db, connect, aggregate, probe):
    db.execute("""CREATE TABLE keys AS SELECT generate_series(1, 1000) AS k;
                  CREATE FUNCTION wrapped(f bloomfilter, k int) RETURNS boolean LANGUAGE plpgsql
                      AS 'BEGIN RETURN f @> k; END'""")
    plan = connect().execute(f"""EXPLAIN SELECT {probe}(f, k)
        FROM keys LEFT JOIN (SELECT {aggregate}(k) AS f FROM keys) computed ON true""")
    assert "Filter Materialize" in str(plan.fetchall())


def test_a_variable_is_changed_in_place(db):
    """A copy of so large a filter takes fresh pages from the kernel, which counts them."""
    if db.info.server_version < 180000:
        pytest.skip("PL/pgSQL passes its variables read-write to an extension from PostgreSQL 18")
    db.execute("""CREATE TABLE one AS
        SELECT bf_agg(k, 7e6, 1e-9) AS f FROM (SELECT generate_series(1, 5500000) k) keys""")

    def read_page_faults():
        stat = Path(f"/proc/{db.info.backend_pid}/stat").read_text()
        return int(re.sub(r".*\) ", "", stat).split()[7])

    def count_page_faults(statement):
        before = read_page_faults()
        db.execute(f"""DO $$ DECLARE f bloomfilter := bf_add((TABLE one), 0); g bloomfilter;
            BEGIN FOR k IN 1..30 LOOP {statement}; END LOOP; END $$""")
        return read_page_faults() - before

    idle = min(count_page_faults("NULL"), count_page_faults("NULL"))
    copying = count_page_faults("g := bf_add(f, -k)") - idle
    for statement in ("bf_add(f, -k)", "bf_add_all(f, ARRAY[-k])", "f | bf_add(NULL, -k)"):
        assert count_page_faults(f"f := {statement}") - idle < copying / 4


@pytest.mark.parametrize("statement", [
    """UPDATE items SET seen = f @> k FROM computed WHERE f @> k RETURNING items.id""",
    """SELECT id FROM items LEFT JOIN computed ON true WHERE (f @> k) IS NOT FALSE
       FOR UPDATE OF items""",
    """SELECT id FROM items WHERE (SELECT f @> k FROM computed) FOR UPDATE""",
], ids=["update", "left join", "correlated"])
def test_a_materialized_filter_rechecks_concurrently_updated_rows(db, connect, statement):
    db.execute("""CREATE TABLE items AS SELECT n AS id, n AS k, false AS seen
                  FROM generate_series(1, 4) n;
                  CREATE TABLE keys AS SELECT generate_series(1, 20000) AS k;
                  ANALYZE items, keys""")
    query = f"WITH computed AS MATERIALIZED (SELECT bf_agg(k) AS f FROM keys) {statement}"
    writer, waiter = connect(autocommit=False), connect()
    waiter.execute("SET work_mem = '64kB'")
    if statement.startswith("SELECT"):
        assert "Filter Materialize" in str(waiter.execute(f"EXPLAIN {query}").fetchall())

    writer.execute("UPDATE items SET k = CASE WHEN id % 2 = 0 THEN -k ELSE k + 100 END")
    with ThreadPoolExecutor() as pool:
        rows = pool.submit(lambda: waiter.execute(query).fetchall())
        while not (rows.done() or fetch_value(db, "SELECT pg_blocking_pids(%s)",
                                              waiter.info.backend_pid)):
            time.sleep(0.01)
        writer.commit()
        assert sorted(rows.result()) == [(1,), (3,)]
