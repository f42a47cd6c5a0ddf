"""The update from 0.1.0 leaves no stale reference to a tracked filter, and runs no user's code."""

import pytest

from named_support import assert_sqlstate, fetch_value
from previous_release import SAMPLES_TEMPLATE
from sample_database import OWNER, create_owned_database

UPDATE = "ALTER EXTENSION bloomfilter UPDATE"


@pytest.fixture
def outdated_db(outdated_cluster):
    """OWNER's connection to a database in which the filter user_ids tracks users (id)."""
    database = create_owned_database(outdated_cluster, template=SAMPLES_TEMPLATE)
    with outdated_cluster.connect(database, OWNER) as db:
        yield db


def test_a_view_that_probes_a_tracked_filter_stops_the_update(outdated_db):
    create_view = "CREATE VIEW probe AS SELECT bf_exists('user_ids', 1000)"
    outdated_db.execute(create_view)
    assert_sqlstate(outdated_db, UPDATE, "2BP01", "view public.probe")
    outdated_db.execute(f"DROP VIEW probe; {UPDATE}; {create_view}")
    outdated_db.execute("INSERT INTO users VALUES (1000)")
    assert fetch_value(outdated_db, "TABLE probe")


@pytest.mark.parametrize("definition", [
    "CREATE TRIGGER audit AFTER DELETE ON user_ids EXECUTE FUNCTION audit()",
    "CREATE TRIGGER audit BEFORE DELETE ON user_ids FOR EACH ROW WHEN (check_user())"
    " EXECUTE FUNCTION named_filter_guard()",
    "CREATE RULE audit AS ON DELETE TO user_ids DO ALSO SELECT check_user()",
    "CREATE INDEX ON user_ids (part) WHERE check_user()",
    "CREATE STATISTICS audit ON (part > 0 AND check_user()) FROM user_ids",
])
def test_code_on_a_filter_does_not_run_as_superuser(outdated_db, definition):
    outdated_db.execute(f"""
        CREATE FUNCTION check_user() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
            BEGIN ASSERT current_user = '{OWNER}', 'ran as another user'; RETURN true; END $$;
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN PERFORM public.check_user(); RETURN NULL; END $$;
        {definition}""")
    details = []
    outdated_db.add_notice_handler(lambda notice: details.append(notice.message_detail))
    outdated_db.execute(UPDATE)
    assert "DELETE FROM public.user_ids_untracked WHERE shard < -1" in details[0]
    assert fetch_value(outdated_db, "SELECT bool_and(bf_exists('user_ids', id)) FROM users")
