"""ALTER EXTENSION ... UPDATE gives the same definitions as a fresh install."""

import re

import pytest

from cluster import REPO
from previous_release import EMPTY_TEMPLATE, extract_source
from sample_database import OWNER, SCHEMA, create_owned_database


def dump_definitions(cluster, database):
    """Returns the definition of each member of the extension."""
    # Only this mode dumps an extension's members. It also prints OIDs, which may differ.
    dump = cluster.run_client("pg_dump", "--binary-upgrade", "--schema-only", database)
    dump = re.sub(r"(SELECT pg_catalog.binary_upgrade_set_|\\(un)?restrict ).*", "", dump)
    return {block.strip() for block in dump.split("\n--\n")}


@pytest.fixture(scope="module")
def fresh_definitions(outdated_cluster):
    database = create_owned_database(outdated_cluster)
    with outdated_cluster.connect(database, OWNER) as db:
        db.execute(f"CREATE SCHEMA {SCHEMA}; CREATE EXTENSION bloomfilter SCHEMA {SCHEMA}")
    return dump_definitions(outdated_cluster, database)


def test_an_update_gives_the_current_definitions(outdated_cluster, fresh_definitions):
    database = create_owned_database(outdated_cluster, template=EMPTY_TEMPLATE)
    with outdated_cluster.connect(database, OWNER) as db:
        db.execute("ALTER EXTENSION bloomfilter UPDATE")
    definitions = dump_definitions(outdated_cluster, database)
    assert definitions == fresh_definitions, "\n".join([
        "Only after the update:", *sorted(definitions - fresh_definitions),
        "Only in a fresh install:", *sorted(fresh_definitions - definitions)])


def test_the_comparison_detects_a_different_attribute(outdated_cluster, fresh_definitions):
    database = create_owned_database(outdated_cluster, template=EMPTY_TEMPLATE)
    with outdated_cluster.connect(database) as admin:
        admin.execute("ALTER EXTENSION bloomfilter UPDATE;"
                      f"ALTER FUNCTION {SCHEMA}.bf_size COST 12345")
    definitions = dump_definitions(outdated_cluster, database)
    assert "COST 12345" in "".join(definitions - fresh_definitions)


def test_the_pinned_script_is_the_released_one(outdated_cluster):
    name = "bloomfilter--0.1.0.sql"
    assert ((REPO / "test/releases" / name).read_text()
            == (extract_source() / "build" / name).read_text())
