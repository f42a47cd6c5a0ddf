"""Each way of getting the last commit installs, outside the checkout, and runs the README."""

import json
import os
import re
import zipfile

import pytest

import manual
from cluster import REPO, run_command, stage_installation

pytestmark = pytest.mark.packaging


def run_make(directory, *arguments):
    return run_command("make", "-C", directory, f"--jobs={os.cpu_count()}", *arguments,
                       env={**os.environ, "MAKEFLAGS": ""})


@pytest.fixture
def clone(tmp_path):
    run_command("git", "clone", REPO.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture
def root(new_path):
    return new_path()


@pytest.fixture
def bare_server(new_cluster, root, pg_config):
    """A server, installed under `root`, that does not have the extension yet."""
    cluster = new_cluster(bindir=stage_installation(root, pg_config, "--bare"))
    with cluster.connect() as db:
        available = "SELECT FROM pg_available_extensions WHERE name = 'bloomfilter'"
        assert db.execute(available).rowcount == 0
    return cluster


def assert_runs_the_readme(cluster):
    assert manual.run_page(cluster, REPO / "README.md") > 0


def test_from_a_clone(clone, bare_server, root):
    run_make(clone)
    run_make(clone, "install", f"DESTDIR={root}")
    assert_runs_the_readme(bare_server)
    assert run_command("git", "-C", clone, "status", "--porcelain") == ""


def test_from_the_source_archive(clone, bare_server, root, tmp_path):
    run_make(clone, "dist")
    [archive] = clone.glob("build/*.zip")
    with zipfile.ZipFile(archive) as unpacked:
        unpacked.extractall(tmp_path)
    source = tmp_path / archive.stem

    meta = json.loads((source / "META.json").read_text())
    assert f"{meta['name']}-{meta['version']}" == archive.stem
    assert (source / meta["provides"]["bloomfilter"]["file"]).exists()
    assert f"## {meta['version']} " in (source / "CHANGELOG.md").read_text()

    run_make(source, "install", f"DESTDIR={root}")
    assert_runs_the_readme(bare_server)


def test_from_the_debian_package(clone, bare_server, root):
    run_make(clone, "deb")
    major = bare_server.major
    [package] = clone.glob(f"build/postgresql-{major}-bloomfilter_*.deb")
    dependencies = run_command("dpkg-deb", "--field", package, "Depends")
    assert f"postgresql-{major}" in re.split("[ ,]", dependencies)

    run_command("dpkg-deb", "--extract", package, root)
    assert_runs_the_readme(bare_server)
