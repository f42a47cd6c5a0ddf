"""docs/sharding.md on three real shards: the answers, and what crosses the network."""

import re

import psycopg
import pytest

import manual
from cluster import REPO, Cluster

PAGE = (REPO / "docs/sharding.md").read_text()
ORDERS = 60_000
FLAGGED_ORDERS = 1500
FLAGGED = "(SELECT bf_agg(customer_id) FROM flagged)"


def parse_text(text, path):
    path.write_text(re.sub(r"<!-- tested in .*? -->", "", text))
    return manual.parse_examples(path)


@pytest.fixture(scope="module")
def recipe(server, get_bindir, new_path, tmp_path_factory):
    """Runs the page. Yields the coordinator's connection and the statements that it ran."""
    directory = new_path()
    directory.mkdir(mode=0o755)
    shards = [Cluster(get_bindir(), directory / f"shard{n}") for n in range(3)]
    assert PAGE.count("host '") == 1
    on_shards, on_coordinator = [
        parse_text(part, tmp_path_factory.mktemp("page") / "part.md")
        for part in PAGE.replace("host '", f"host '{directory}/").split("The rest runs on")]
    try:
        for shard in shards:
            shard.start()
            with shard.connect() as admin:
                admin.execute("CREATE DATABASE shop")
            with shard.connect("shop") as db:
                for example in on_shards:
                    manual.check_example(db, example)
        with server.connect(server.create_database(extension=False)) as db:
            for example in on_coordinator:
                manual.check_example(db, example)
            yield db, [example.statement for example in on_coordinator]
    finally:
        for shard in shards:
            shard.stop("immediate")


def find_foreign_scans(db, query, parameters=None):
    def walk_plan(node):
        if "Remote SQL" in node:
            yield node
        for child in node.get("Plans", []):
            yield from walk_plan(child)

    explained = db.execute(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}", parameters)
    return list(walk_plan(explained.fetchone()[0][0]["Plan"]))


def count_fetched_rows(db, query, parameters=None):
    return sum((scan["Actual Rows"] + scan.get("Rows Removed by Filter", 0)) * scan["Actual Loops"]
               for scan in find_foreign_scans(db, query, parameters))


def is_prefiltered(row_count):
    return FLAGGED_ORDERS <= row_count < FLAGGED_ORDERS + 0.015 * ORDERS


def find_query(statements, substring):
    (statement,) = [text for text in statements if substring in text]
    return statement[statement.index("SELECT"):]


def test_each_shard_sends_one_filter(recipe):
    db, statements = recipe
    scans = find_foreign_scans(db, find_query(statements, "bf_union_agg"))
    assert all("bf_agg" in scan["Remote SQL"] for scan in scans)
    assert [scan["Actual Rows"] for scan in scans] == [1, 1, 1]


@pytest.mark.parametrize("remote_estimate", ["false", "true"])
def test_shards_return_only_probable_matches(recipe, remote_estimate):
    db, statements = recipe
    probe = find_query(statements, "<@")
    with db.transaction(force_rollback=True):
        for n in range(3):
            db.execute(f"ALTER SERVER shard_{n} OPTIONS (use_remote_estimate '{remote_estimate}')")
        assert is_prefiltered(count_fetched_rows(db, probe))
        assert count_fetched_rows(db, probe[:probe.index("WHERE")]) == ORDERS


def test_without_the_option_every_row_is_fetched(recipe):
    db, statements = recipe
    with db.transaction(force_rollback=True):
        for n in range(3):
            db.execute(f"ALTER SERVER shard_{n} OPTIONS (DROP extensions)")
        assert count_fetched_rows(db, find_query(statements, "bf_union_agg")) == ORDERS
        assert count_fetched_rows(db, find_query(statements, "<@")) == ORDERS
        assert db.execute(find_query(statements, "<@")).fetchone() == (FLAGGED_ORDERS,)


def test_what_runs_on_the_shard(recipe):
    db, _ = recipe
    (value,) = db.execute(f"SELECT {FLAGGED}").fetchone()
    for condition, parameters in [
        (f"bf_contains({FLAGGED}, customer_id)", None),
        (f"{FLAGGED} @> abs(customer_id)::numeric", None),
        (f"'{value}'::bloomfilter @> customer_id", None),
        ("%s::bloomfilter @> customer_id", [value]),
        ("(SELECT bf_agg(customer_id || '@example.com') FROM flagged) @> lower(email)", None),
        ("bf_guava_contains((SELECT bf_guava_agg(customer_id || '@example.com', 'string', 500,"
         " 0.001) FROM flagged), email, 'string')", None),
        ("(SELECT cf_agg(customer_id) FROM flagged) @> customer_id", None),
    ]:
        query = f"SELECT id FROM orders WHERE {condition}"
        assert is_prefiltered(count_fetched_rows(db, query, parameters)), condition[:80]
    grouped_query = "SELECT bf_agg(id) FROM orders_0 WHERE id > 9 GROUP BY id % 2"
    assert count_fetched_rows(db, grouped_query) == 2


def test_what_runs_on_the_coordinator(recipe):
    db, _ = recipe
    for query in ["SELECT id FROM orders, buyers WHERE filter @> id",
                  "SELECT id FROM orders WHERE (SELECT bf_agg((1, 'a'))) @> (id, email)",
                  "SELECT id FROM orders WHERE (SELECT bf_agg('1')) @> id::text",
                  "SELECT id FROM orders WHERE bf_guava_contains("
                  "(SELECT bf_guava_agg(1, 'long', 9, 0.01)), id, 'long')",
                  "SELECT bf_agg(id) FROM orders"]:
        assert count_fetched_rows(db, query) == ORDERS, query


def test_a_shard_rejects_a_key_of_the_wrong_type(recipe):
    db, _ = recipe
    with pytest.raises(psycopg.errors.DatatypeMismatch) as caught:
        db.execute("SELECT id FROM orders WHERE (SELECT bf_agg('1'::text)) @> id")
    assert "remote SQL command" in caught.value.diag.context


def test_every_aggregate_is_combinable(db):
    """Parallel plans, partitionwise plans and Citus split an aggregate at its combine function."""
    all_combinable, = db.execute("""
        SELECT bool_and(aggcombinefn <> 0 AND aggserialfn <> 0 AND aggdeserialfn <> 0)
        FROM pg_aggregate JOIN pg_depend ON objid = aggfnoid AND classid = 'pg_proc'::regclass
        WHERE deptype = 'e'""").fetchone()
    assert all_combinable
