"""Filters of every kind give the same answers after a dump, a crash, pg_upgrade and replication."""

import pytest

from sample_database import SampleDatabase
from named_support import wait_until

NEWEST_VERSION = 18


@pytest.fixture(scope="module")
def original(server):
    return SampleDatabase.create(server)


def assert_same_and_still_writable(copy, answers):
    assert copy.get_answers() == answers
    copy.add_keys()
    assert copy.get_answers() != answers


def wait_for_query(database, query):
    with database.connect() as db:
        wait_until(lambda: db.execute(query).fetchone()[0])


def assert_replicates(replica, primary):
    """Adds keys on the primary, and returns the answers that both then give."""
    key_count = primary.add_keys()
    wait_for_query(replica, f"SELECT count(*) = {key_count} FROM source")
    answers = primary.get_answers()
    assert replica.get_answers() == answers
    return answers


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1"])
def test_plain_dump(server, original, tmp_path, encoding):
    server.run_client("pg_dump", "--file", tmp_path / "dump", original.name)
    copy = SampleDatabase.create_empty(server, f"ENCODING {encoding}")
    server.run_client("psql", "--set=ON_ERROR_STOP=1", "--file", tmp_path / "dump", copy.name)
    assert_same_and_still_writable(copy, original.get_answers())


def test_custom_dump_restored_in_parallel(server, original, tmp_path):
    server.run_client("pg_dump", "--format=custom", "--file", tmp_path / "dump", original.name)
    copy = SampleDatabase.create_empty(server)
    server.run_client("pg_restore", "--exit-on-error", "--jobs=4", "-d", copy.name,
                      tmp_path / "dump")
    assert_same_and_still_writable(copy, original.get_answers())


def test_crash_recovery(new_cluster):
    database = SampleDatabase.create(new_cluster())
    answers = database.get_answers()
    database.cluster.restart("immediate")
    assert_same_and_still_writable(database, answers)


def test_pg_upgrade(new_cluster, server):
    # Both ends are conda-forge's builds. Debian's 15.20 gives every column an option, pg_attver,
    # that 18.6 rejects, with or without this extension.
    new = new_cluster(version=NEWEST_VERSION, initdb=["--data-checksums"], start=False)
    old = new_cluster(version=server.major, initdb=["--data-checksums"])
    database = SampleDatabase.create(old)
    answers = database.get_answers()
    old.stop()

    new.run_as_owner("pg_upgrade", "--username=postgres", "--no-sync", "--old-bindir", old.bindir,
                     "--old-datadir", old.data, "--new-datadir", new.data)
    new.start()
    assert_same_and_still_writable(SampleDatabase(new, database.name), answers)


def test_streaming_standby(new_cluster, new_standby):
    primary = SampleDatabase.create(new_cluster())
    replica = new_standby(primary.cluster)
    standby = SampleDatabase(replica, primary.name)

    answers = assert_replicates(standby, primary)
    replica.run_as_owner("pg_ctl", "promote", "-D", replica.data)
    assert_same_and_still_writable(standby, answers)


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_logical_replication(new_cluster, binary):
    publisher = SampleDatabase.create(new_cluster(wal_level="logical"))
    subscriber = SampleDatabase.create_empty(new_cluster(wal_retrieve_retry_interval="50ms"))
    schema = publisher.cluster.run_client("pg_dump", "--schema-only", publisher.name)
    subscriber.cluster.run_client("psql", "--set=ON_ERROR_STOP=1", subscriber.name, input=schema)
    with publisher.cluster.connect(publisher.name) as db:
        db.execute("CREATE PUBLICATION everything FOR ALL TABLES")

    with subscriber.cluster.connect(subscriber.name) as db:
        db.execute(f"""
            CREATE SUBSCRIPTION everything
            CONNECTION '{publisher.cluster.get_conninfo(publisher.name)}'
            PUBLICATION everything WITH (binary = {binary})
        """)
        wait_for_query(subscriber,
                       "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel")
        assert subscriber.get_answers() == publisher.get_answers()
        answers = assert_replicates(subscriber, publisher)
        db.execute("DROP SUBSCRIPTION everything")
    assert_same_and_still_writable(subscriber, answers)
