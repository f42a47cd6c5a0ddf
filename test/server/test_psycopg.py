"""Keys and filters through psycopg 3."""

from datetime import date, datetime, timezone
from decimal import Decimal
from ipaddress import ip_address
from uuid import UUID

import psycopg
import pytest

import manual
from cluster import REPO
from peers import extract_code_blocks

# A key in SQL, the same key in Python, and an absent key.
KEYS = [
    ("42::bigint", 42, 43),
    ("42::smallint", Decimal("42.0"), Decimal(2**70)),
    ("42", "42", "43"),
    ("1.5::float8", 1.5, 2.5),
    ("'Zoë''s'::text", "Zoë's", "Zoe's"),
    (r"'\x00ff'::bytea", b"\0\xff", b"\0"),
    (f"'{UUID(int=7)}'::uuid", UUID(int=7), UUID(int=8)),
    (f"'{UUID(int=7)}'::uuid", str(UUID(int=7)), str(UUID(int=8))),
    ("date '2024-05-01'", date(2024, 5, 1), date(2024, 5, 2)),
    ("timestamptz '2024-05-01 02:00+02'", datetime(2024, 5, 1, tzinfo=timezone.utc),
     datetime(2024, 5, 2, tzinfo=timezone.utc)),
    ("inet '192.0.2.1'", ip_address("192.0.2.1"), ip_address("192.0.2.2")),
]
for_each_format = pytest.mark.parametrize("placeholder", ["%s", "%t", "%b"])


@pytest.fixture
def filters(db):
    """An empty filter, an exact one, and one that is stored out of line."""
    db.execute("CREATE TABLE filters AS SELECT n, bf_add_all(bf_create(50000), ARRAY(SELECT"
               " generate_series(1, n))) AS filter FROM unnest(ARRAY[0, 10, 50000]) n")
    db.execute("CREATE TABLE copies (LIKE filters)")


def are_copies_equal(db):
    return db.execute("SELECT FROM filters JOIN copies USING (n, filter)").rowcount == 3


def test_the_manuals_example(db):
    for example in manual.parse_examples(REPO / "docs/drivers.md"):
        manual.check_example(db, example)
    exec(extract_code_blocks("docs/drivers.md", "python")[0], {"db": db})
    assert db.execute("SELECT count(*), count(DISTINCT filter) FROM filters").fetchone() == (2, 1)


@for_each_format
@pytest.mark.parametrize("prepare", [False, True])
def test_keys_and_arrays_as_parameters(db, placeholder, prepare):
    for sql_key, present, absent in KEYS:
        answers = db.execute(
            "SELECT f @> %s, %s <@ f, bf_contains(f, %s), bf_contains_each(f, %s),"
            " bf_add(f, %s) = f, bf_add_all(f, %s) = f"
            f" FROM (SELECT bf_agg({sql_key}) AS f) built".replace("%s", placeholder),
            [present, absent, None, [absent, None, present], present, []], prepare=prepare)
        assert answers.fetchone() == (True, False, None, [False, None, True], True, True), sql_key


@for_each_format
def test_settings_as_parameters(db, placeholder):
    def fetch_row(query, *parameters):
        return db.execute(query.replace("%s", placeholder), parameters).fetchone()

    assert fetch_row("SELECT capacity, error_rate, key_type::text"
                     " FROM bf_info(bf_create(%s, %s, %s::regtype))",
                     2000, 0.001, "uuid") == (2000, 0.001, "uuid")
    assert fetch_row("SELECT bf_agg(%s, %s, %s) = bf_agg(1, 2000, 0.001)",
                     1, 2000, 0.001) == (True,)


def test_a_parameter_of_the_wrong_type_is_an_error(db):
    for sql_key, key in [("'1'::text", 1), ("1", 1.0), ("date '2024-05-01'", "2024-05-01")]:
        with pytest.raises(psycopg.errors.DatatypeMismatch):
            db.execute(f"SELECT bf_agg({sql_key}) @> %s", [key])


@pytest.mark.parametrize("binary", [False, True])
def test_a_fetched_filter_can_be_sent_back(db, filters, binary):
    for n, value, data in db.execute("SELECT *, filter::bytea FROM filters", binary=binary):
        assert value == (data if binary else "\\x" + data.hex())
        db.execute("INSERT INTO copies VALUES (%s, %s)", [n, value])
        assert db.execute("SELECT %s::bloomfilter @> 5", [value]).fetchone() == (n > 0,)
    assert are_copies_equal(db)


@pytest.mark.parametrize("copy_format", ["text", "csv", "binary"])
def test_copy(db, filters, copy_format):
    with db.cursor().copy(f"COPY filters TO STDOUT (FORMAT {copy_format})") as copy:
        data = b"".join(copy)

    def load_rows(rows):
        with db.cursor().copy(f"COPY copies FROM STDIN (FORMAT {copy_format})") as copy:
            copy.write(rows)

    with pytest.raises(psycopg.DataError, match="Checksum") as caught:
        load_rows(data[:-1000] + (b"1" if data[-1000:-999] == b"0" else b"0") + data[-999:])
    assert caught.value.sqlstate == ("22P03" if copy_format == "binary" else "22P02")
    load_rows(data)
    assert are_copies_equal(db)
