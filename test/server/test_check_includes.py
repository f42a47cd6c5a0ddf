"""tools/check-includes accepts a layered source tree, and reports each kind of violation."""

import subprocess

import pytest

from cluster import TOOLS

VALID_TREE = {
    "core/view.h": [],
    "core/view.c": ["core/view.h"],
    "key/hasher.h": ["postgres.h", "core/view.h"],
    "key/text.h": ["key/hasher.h"],
    "toast/reader.h": [],
    "toast/cache.c": ["key/hasher.h"],
    "planner/paths.h": ["key/text.h"],
    "module.c": ["planner/paths.h"],
}


def run_check(root, includes_by_file):
    for name, includes in includes_by_file.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("".join(f'#include "{include}"\n' for include in includes))
    return subprocess.run([TOOLS / "check-includes", root], capture_output=True, text=True)


def test_a_layered_tree_passes(tmp_path):
    result = run_check(tmp_path, VALID_TREE)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name, include, expected_message", [
    ("key/scalar.c", "planner/paths.h", 'key must not include "planner/paths.h"'),
    ("key/scalar.c", "../planner/paths.h", 'key must not include "../planner/paths.h"'),
    ("core/view.c", "postgres.h", 'core must not include the external header "postgres.h"'),
    ("key/hasher.h", "text.h", "include cycle between files"),
    ("key/hasher.c", "key/text.h", "include cycle between files"),
    ("key/scalar.c", "toast/reader.h", "include cycle between modules"),
    ("util/misc.c", "core/view.h", 'module "util" is not listed'),
])
def test_a_violation_fails(tmp_path, name, include, expected_message):
    result = run_check(tmp_path, {**VALID_TREE, name: [include]})
    assert result.returncode == 1
    assert expected_message in result.stderr
