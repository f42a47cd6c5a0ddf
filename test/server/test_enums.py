"""Filters of enum keys across sessions and a dump. sql/enum_keys.sql covers a single session."""

import psycopg
import pytest

from key_hashes import B

PROBE = "SELECT array_agg(k::text) FROM filters, unnest(enum_range(NULL::state)) k WHERE f @> k"


def fetch_value(db, query):
    return db.execute(query).fetchone()[0]


@pytest.fixture(autouse=True)
def filters(db):
    db.execute("""CREATE TYPE state AS ENUM ('open', 'paid');
                  CREATE TABLE filters AS SELECT bf_add(NULL, 'paid'::state) AS f""")


def restore_dump(server, db):
    dump = server.run_client("pg_dump", db.info.dbname)
    name = server.create_database(extension=False)
    server.run_client("psql", "--set=ON_ERROR_STOP=1", name, input=dump)
    return server.connect(name)


def test_added_labels_survive_a_dump_and_later_renames_are_detected(server, db):
    db.execute("ALTER TYPE state ADD VALUE 'held' BEFORE 'paid'")
    with restore_dump(server, db) as restored:
        assert fetch_value(restored, PROBE) == ["paid"]
        restored.execute("ALTER TYPE state RENAME VALUE 'paid' TO 'closed'")
        restored.execute("ALTER TYPE state ADD VALUE 'paid'")
        with pytest.raises(psycopg.errors.DatatypeMismatch, match="was renamed"):
            restored.execute(PROBE)


def test_a_rename_before_a_dump_is_detected(server, db):
    db.execute("ALTER TYPE state RENAME VALUE 'paid' TO 'closed'")
    with restore_dump(server, db) as restored:
        with pytest.raises(psycopg.errors.DatatypeMismatch, match="was renamed"):
            restored.execute(PROBE)


def test_an_open_transaction_sees_labels_and_renames_of_another_session(db, connect):
    reader = connect(autocommit=False)
    assert fetch_value(reader, PROBE) == ["paid"]
    db.execute("ALTER TYPE state ADD VALUE 'void'")
    db.execute("UPDATE filters SET f = bf_add(f, 'void'::state)")
    assert fetch_value(reader, PROBE) == ["paid", "void"]
    db.execute("ALTER TYPE state RENAME VALUE 'void' TO 'cancelled'")
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="was renamed"):
        reader.execute(PROBE)


def test_the_key_type_has_the_documented_fingerprints(db):
    fingerprints = bytes(ord("a") + B(label) // 26**digit % 26
                         for label in (b"open", b"paid") for digit in range(6))
    stored = fetch_value(db, "SELECT f::bytea FROM filters")
    assert stored[32:].startswith(b"enum state;labels " + fingerprints + b"\0")
