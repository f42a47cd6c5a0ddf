"""Fixtures for tests on real servers. docs/development.md shows their use."""

import functools
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import previous_release
from cluster import REPO, TOOLS, Cluster, run_command, stage_installation

for variable in [name for name in os.environ if name.startswith("PG") and name != "PG_CONFIG"]:
    del os.environ[variable]
os.environ["PSQLRC"] = os.devnull


@pytest.fixture(scope="session")
def new_path():
    """Returns unused paths in a directory that, unlike tmp_path, the server's user can access."""
    parent = os.environ.get("SERVER_TMPDIR", "/tmp")
    with tempfile.TemporaryDirectory(prefix="bloomfilter.", dir=parent) as directory:
        os.chmod(directory, 0o755)
        numbers = itertools.count()
        yield lambda: Path(directory, str(next(numbers)))


@pytest.fixture(scope="session")
def pg_config():
    """The PostgreSQL under test."""
    return os.environ.get("PG_CONFIG", "pg_config")


@pytest.fixture(scope="session")
def get_bindir(new_path, pg_config):
    """Returns the bindir of a PostgreSQL with the extension: that under test, or a version."""

    @functools.cache
    def stage_version(version=None):
        if version is None:
            return stage_installation(new_path(), pg_config)
        cached_pg_config = run_command(TOOLS / "find-postgres", version).strip()
        if not cached_pg_config:
            pytest.skip(f"needs PostgreSQL {version}: run tools/find-postgres --install {version}")
        return stage_installation(new_path(), cached_pg_config)

    return stage_version


@pytest.fixture(scope="session")
def server(get_bindir, new_path):
    """The cluster that tests share. Roles are shared too, so give them unique names."""
    cluster = Cluster(get_bindir(), new_path())
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop("immediate")


@pytest.fixture(scope="session")
def outdated_cluster(new_path, pg_config):
    """A cluster with the current files installed over 0.1.0's, and databases not yet updated."""
    root = new_path()
    bindir = stage_installation(root, pg_config, "--bare")
    previous_release.install_release(root, pg_config)
    cluster = Cluster(bindir, new_path())
    try:
        cluster.start()
        previous_release.create_templates(cluster)
        previous_release.install_extension(REPO, root, pg_config)
        yield cluster
    finally:
        cluster.stop("immediate")


@pytest.fixture
def db(server):
    """An autocommit connection, as superuser, to a fresh database that has the extension."""
    name = server.create_database()
    with server.connect(name) as connection:
        yield connection
    with server.connect() as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def connect(server, db):
    """Opens further connections to db's database: connect(), connect(user=..., autocommit=...)."""
    connections = []

    def open_connection(**options):
        connections.append(server.connect(db.info.dbname, **options))
        return connections[-1]

    yield open_connection
    for connection in connections:
        connection.close()


@pytest.fixture
def new_cluster(get_bindir, new_path):
    """Creates clusters for one test: new_cluster(wal_level="logical", version=18)."""
    clusters = []

    def create_cluster(version=None, bindir=None, initdb=(), start=True, **settings):
        cluster = Cluster(bindir or get_bindir(version), new_path(), *initdb)
        clusters.append(cluster)
        cluster.configure(**settings)
        if start:
            cluster.start()
        return cluster

    yield create_cluster
    for cluster in clusters:
        cluster.stop("immediate")
        shutil.rmtree(cluster.host)


@pytest.fixture
def new_standby(new_cluster):
    """Starts streaming standbys: new_standby(primary, hot_standby_feedback="on")."""

    def create_standby(primary, **settings):
        standby = new_cluster(bindir=primary.bindir, start=False)
        shutil.rmtree(standby.data)
        standby.run_as_owner("pg_basebackup", "--dbname", primary.get_conninfo(), "--no-sync",
                             "--checkpoint=fast", "--write-recovery-conf", "--pgdata", standby.data)
        standby.configure(unix_socket_directories=standby.host, **settings)
        standby.start()
        return standby

    return create_standby


@pytest.fixture
def icu(db) -> None:
    """Skips the test without ICU. From 16, even such a build lists one collation of ICU's."""
    if not db.execute("SELECT FROM pg_collation WHERE collname = 'und-x-icu'").rowcount:
        pytest.skip("this server was built without ICU")
