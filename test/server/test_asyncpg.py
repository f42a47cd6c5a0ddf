"""Keys and filters through asyncpg, which encodes parameters as the server's inferred types."""

import asyncio
from datetime import date
from decimal import Decimal
from uuid import UUID

import asyncpg
import pytest

import manual
from cluster import REPO
from peers import extract_code_blocks

PAGE = "docs/drivers.md"

# A key's SQL type, a present key and an absent one.
KEYS = [
    ("bigint", 42, 43),
    ("numeric", Decimal("1.5"), Decimal(2**70)),
    ("float8", 1.5, 2.5),
    ("text", "Zoë's", "Zoe's"),
    ("bytea", b"\0\xff", b"\0"),
    ("uuid", UUID(int=7), UUID(int=8)),
    ("date", date(2024, 5, 1), date(2024, 5, 2)),
]


@pytest.fixture
def run_async():
    loop = asyncio.new_event_loop()
    yield loop.run_until_complete
    loop.close()


@pytest.fixture
def connection(server, db, run_async):
    """An asyncpg connection to a database that has the manual's table "filters"."""
    for example in manual.parse_examples(REPO / PAGE):
        manual.check_example(db, example)
    connection = run_async(asyncpg.connect(
        host=str(server.host), port=server.port, user="postgres", database=db.info.dbname))
    yield connection
    run_async(connection.close())


def test_the_manuals_example(db, connection, run_async):
    [example] = [block for block in extract_code_blocks(PAGE, "python") if "await" in block]
    namespace = {}
    exec(example, namespace)
    run_async(namespace["copy_filter"](connection))
    assert db.execute("SELECT count(*), count(DISTINCT filter) FROM filters").fetchone() == (2, 1)


def test_keys_and_arrays_with_a_cast(connection, run_async):
    for type_name, present, absent in KEYS:
        row = run_async(connection.fetchrow(
            f"SELECT f @> $1::{type_name}, $2::{type_name} <@ f,"
            f" bf_contains_each(f, $3::{type_name}[]) FROM bf_add(NULL, $1::{type_name}) f",
            present, absent, [absent, None, present]))
        assert tuple(row) == (True, False, [False, None, True]), type_name


def test_a_key_without_a_cast_must_be_a_string(connection, run_async):
    query = "SELECT filter @> $1 FROM filters"
    assert run_async(connection.fetchval(query, "7")) is True
    with pytest.raises(asyncpg.DataError, match="expected str, got int"):
        run_async(connection.fetchval(query, 7))


def test_a_filter_without_a_codec_is_sent_as_bytea(connection, run_async):
    text, data = run_async(connection.fetchrow("SELECT filter, filter::bytea FROM filters"))
    assert text == "\\x" + data.hex()
    assert run_async(connection.fetchval("SELECT $1::bytea::bloomfilter @> 7", data)) is True
    with pytest.raises(asyncpg.DataError, match="expected str, got bytes"):
        run_async(connection.fetchval("SELECT $1::bloomfilter @> 7", data))


def test_a_named_filter_is_bound_by_its_name(connection, run_async):
    assert run_async(connection.fetchval("SELECT bf_reserve($1, $2, $3)", "seen", 1000, 0.001))
    assert run_async(connection.fetchval("SELECT bf_insert_each($1, $2::bigint[])", "seen",
                                         [1, 1, 2])) == [True, False, True]
