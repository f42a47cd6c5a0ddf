"""`make demo`, on its own word list and on key files as people save them."""

import os
import re
import subprocess

import pytest

from cluster import REPO

pytestmark = pytest.mark.packaging

KEYS = ["plain", "naïve", "日本語", "O'Brien", '"quoted", too', "back\\slash", "\\.", "\\N", "a\tb"]


def run_make_demo(*arguments):
    return subprocess.run(["make", "-C", REPO, "demo", *arguments], capture_output=True, text=True,
                          env={**os.environ, "MAKEFLAGS": "", "PGHOST": "/nonexistent"})


@pytest.fixture
def demo(server, db):
    """Runs the demo's script on a file, in the database of `db`."""
    environment = {**os.environ, "PGHOST": str(server.host), "PGUSER": "postgres",
                   "PGDATABASE": db.info.dbname, "PATH": f"{server.bindir}:{os.environ['PATH']}"}
    return lambda path: subprocess.run([REPO / "tools/demo/run", path], env=environment,
                                       capture_output=True, text=True, errors="replace")


def test_the_word_list():
    result = run_make_demo()
    assert result.returncode == 0, result.stderr
    assert re.search(r"False negatives +0 of \d{3},\d{3}", result.stdout)
    assert float(re.search(r"False positives +([\d.]+)%", result.stdout)[1]) <= 1
    counts = re.findall(r"\| ([\d,]+) +\| ([\d,]+) +\| [\d.]+ ms", result.stdout)
    assert len(counts) == 2 and all(before == after for before, after in counts)


def test_the_path_is_not_expanded(tmp_path):
    path = tmp_path / "it's \"my\" $HOME $(x) keys.txt"
    path.write_text("one\ntwo\n")
    result = run_make_demo(f"FILE={path}")
    assert f"Loaded 2 distinct keys from {path}." in result.stdout, result.stderr


@pytest.mark.parametrize("content", [
    "\ufeff" + "\r\n".join(KEYS) + "\r\n",
    "\r".join(KEYS),
    "\n\n" + " \n\n  ".join(KEYS + KEYS),
], ids=["windows", "old mac", "blanks and repeats"])
def test_keys_arrive_unchanged(demo, db, tmp_path, content):
    (tmp_path / "keys").write_bytes(content.encode())
    result = demo(tmp_path / "keys")
    assert result.returncode == 0, result.stderr
    assert sorted(key for key, in db.execute("SELECT key FROM keys")) == sorted(KEYS)


@pytest.mark.parametrize("content, message", [
    (None, "Cannot read the file"),
    (b"", "holds no keys"),
    (b"\r\n \n", "holds no keys"),
    ("naïve".encode("latin-1"), "Save it as UTF-8"),
    ("plain".encode("utf-16"), "Save it as UTF-8"),
    (b"x" * 5000, "a line of 5000 bytes"),
], ids=["missing", "empty", "blank", "latin-1", "utf-16", "one long line"])
def test_a_bad_file_is_explained(demo, tmp_path, content, message):
    if content is not None:
        (tmp_path / "keys").write_bytes(content)
    result = demo(tmp_path / "keys")
    assert result.returncode != 0
    assert message in result.stderr
