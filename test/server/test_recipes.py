"""The recipes keep the claims that they make about concurrent sessions and skipped work."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import manual
from cluster import REPO

EXAMPLES = manual.parse_examples(REPO / "docs/recipes.md")
LOAD = next(example.statement for example in EXAMPLES if "FROM incoming i" in example.statement)
SESSION_COUNT = 4
ROUND_COUNT = 10


@pytest.fixture
def recipes(db):
    for example in EXAMPLES:
        manual.check_example(db, example)
    return db


def run_concurrently(connect, task, isolation):
    """Runs task(session, session_index, round_index) in concurrent transactions."""

    def run_rounds(session_index):
        session = connect()
        session.execute(f"SET default_transaction_isolation = '{isolation}'")
        session.execute("CREATE TEMP TABLE incoming (LIKE orders)")
        results = []
        while len(results) < ROUND_COUNT:
            try:
                with session.transaction():
                    result = task(session, session_index, len(results))
                    session.execute("SELECT pg_sleep(0.005)")  # So that the others have to wait.
                results.append(result)
            except psycopg.errors.SerializationFailure:
                assert isolation != "read committed"
        return results

    with ThreadPoolExecutor(SESSION_COUNT) as pool:
        return [result for results in pool.map(run_rounds, range(SESSION_COUNT))
                for result in results]


each_isolation = pytest.mark.parametrize("isolation", ["read committed", "repeatable read"])


def test_the_load_uses_the_filter_index(recipes):
    recipes.execute("UPDATE incoming SET id = id + 20000")
    assert any("Bloom Filter Join" in line for line, in recipes.execute(f"EXPLAIN {LOAD}"))


@each_isolation
def test_overlapping_loads_insert_each_order_once(recipes, connect, isolation):
    def load_orders(session, session_index, round_index):
        first_id = 200001 + round_index * 100 + session_index * 20
        session.execute("INSERT INTO incoming SELECT 1, generate_series(%s::int, %s)",
                        [first_id, first_id + 99])
        return session.execute(LOAD).rowcount

    inserted_count = sum(run_concurrently(connect, load_orders, isolation))
    assert inserted_count == ROUND_COUNT * 100 + (SESSION_COUNT - 1) * 20


@each_isolation
def test_batches_for_one_day_lose_no_visitor(recipes, connect, isolation):
    def add_visitor(session, session_index, round_index):
        visitor = round_index * SESSION_COUNT + session_index
        session.execute("SELECT add_visitors('2031-01-01', ARRAY[%s::bigint])", [visitor])
        return visitor

    visitors = run_concurrently(connect, add_visitor, isolation)
    assert recipes.execute(
        "SELECT bf_contains_all(filter, %s::int[]) FROM daily_visitors WHERE day = '2031-01-01'",
        [visitors]).fetchone()[0]


@each_isolation
def test_devices_of_one_user_never_get_the_same_post(recipes, connect, isolation):
    pages = run_concurrently(
        connect, lambda session, *_: session.execute("SELECT fetch_posts(99, 20)").fetchone()[0],
        isolation)
    assert len({post for page in pages for post in page}) == SESSION_COUNT * ROUND_COUNT * 20
