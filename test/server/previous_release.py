"""Builds 0.1.0 from its commit, and creates databases with it.

The current library lacks functions that 0.1.0's script names, so only that build can run it.
"""

import os
import subprocess

import pytest

from cluster import REPO, run_command
from sample_database import OWNER, SCHEMA, create_owned_database

COMMIT = "d48905d4204d5f5f00e65c71e38823d1d41a6fe2"
FIXTURES = REPO / "test/releases/0.1.0"

# The databases of the fixture outdated_cluster.
EMPTY_TEMPLATE = "empty_template"
SAMPLES_TEMPLATE = "samples_template"


def extract_source():
    """Returns the release's source tree. It stays in build/, so that its objects are reused."""
    directory = REPO / "build/release-0.1.0"
    if not (directory / "Makefile").exists():
        archive = subprocess.run(["git", "-C", REPO, "archive", COMMIT], capture_output=True)
        if archive.returncode != 0:
            pytest.skip(f"needs a clone with commit {COMMIT}: run git fetch --unshallow")
        directory.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "--extract", "-C", directory], input=archive.stdout, check=True)
    return directory


def install_extension(source_directory, root, pg_config, *variables):
    """Runs "make install" under the lock that tools/stage takes."""
    (source_directory / "build").mkdir(exist_ok=True)
    run_command("flock", "build", "make", f"--jobs={os.cpu_count()}", "install", "CC=gcc",
                f"PG_CONFIG={pg_config}", f"DESTDIR={root}", *variables,
                cwd=source_directory, env={**os.environ, "MAKEFLAGS": ""}, umask=0o022)


def install_release(root, pg_config):
    """Installs the release under root. It is not optimized, to shorten the build."""
    install_extension(extract_source(), root, pg_config, "COPT=-O0",
                      "CORE_CFLAGS=-ffp-contract=off")


def run_script(cluster, database, path):
    """Runs a script as OWNER, and returns psql's error lines."""
    result = subprocess.run(
        [cluster.bindir / "psql", "--file", path, cluster.get_conninfo(database, OWNER)],
        stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True)
    return [line for line in result.stderr.splitlines() if "ERROR:" in line]


def create_templates(cluster):
    """Creates EMPTY_TEMPLATE, with the extension in SCHEMA, and SAMPLES_TEMPLATE."""
    for template, schema in [(EMPTY_TEMPLATE, SCHEMA), (SAMPLES_TEMPLATE, "public")]:
        database = create_owned_database(cluster)
        with cluster.connect() as admin:
            admin.execute(f"ALTER DATABASE {database} RENAME TO {template}")
        with cluster.connect(template, OWNER) as db:
            db.execute(f"CREATE SCHEMA IF NOT EXISTS {schema};"
                       f"CREATE EXTENSION bloomfilter VERSION '0.1.0' SCHEMA {schema}")
    assert run_script(cluster, SAMPLES_TEMPLATE, FIXTURES / "create.sql") == []
