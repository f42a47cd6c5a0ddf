"""Everything that 0.1.0 stored gives the same answers, from a dump and after an update in place.

test/releases/0.1.0/create.sql stores the samples and records their answers in the table "samples".
"""

import re

import psycopg
import pytest
from psycopg import sql
from psycopg.rows import namedtuple_row

from previous_release import FIXTURES, SAMPLES_TEMPLATE, run_script
from sample_database import OWNER, create_owned_database

ABSENT_KEY_COUNT = 1000
PROBED_KINDS = ["bloom", "cuckoo", "guava", "named bloom", "named cuckoo"]


@pytest.fixture
def outdated_db(outdated_cluster):
    """OWNER's connection to a database that 0.1.0 filled."""
    database = create_owned_database(outdated_cluster, template=SAMPLES_TEMPLATE)
    with outdated_cluster.connect(database, OWNER) as db:
        yield db


@pytest.fixture
def updated_db(outdated_db):
    outdated_db.execute("ALTER EXTENSION bloomfilter UPDATE")
    return outdated_db


@pytest.fixture
def restored_db(server):
    """OWNER's connection to a restored dump. Only the tracking triggers may fail to restore."""
    database = create_owned_database(server)
    errors = run_script(server, database, FIXTURES / "dump.sql")
    assert [error for error in errors if "bf_track_" not in error] == []
    with server.connect(database, OWNER) as db:
        yield db


@pytest.fixture(params=["restored_db", "updated_db"])
def migrated_db(request):
    return request.getfixturevalue(request.param)


def fetch_value(db, query, *parameters):
    return db.execute(query, parameters or None).fetchone()[0]


def fetch_samples(db, *kinds):
    samples = db.cursor(row_factory=namedtuple_row).execute(
        "SELECT * FROM samples WHERE kind = ANY (%s) ORDER BY kind, name", [list(kinds)]).fetchall()
    assert {sample.kind for sample in samples} == set(kinds)
    return samples


def find_present_keys(db, probe, last_key):
    return fetch_value(db, f"SELECT ARRAY(SELECT n FROM generate_series(1, {last_key}) n"
                           f" WHERE {probe} ORDER BY n)")


def list_keys(count):
    return list(range(1, count + 1))


def assert_same_answers(db, sample, probe):
    assert (find_present_keys(db, probe, sample.key_count + ABSENT_KEY_COUNT)
            == list_keys(sample.key_count) + sample.false_positives), sample.name


def test_probes_give_the_same_answers(migrated_db):
    for sample in fetch_samples(migrated_db, *PROBED_KINDS):
        assert_same_answers(migrated_db, sample, sample.probe)
    assert fetch_value(migrated_db, "SELECT cf_count(filter, 7) FROM cuckoos"
                                    " WHERE name = 'counted'") == 100


def test_settings_and_sizes_are_unchanged(migrated_db):
    queries = {"bloom": "SELECT to_jsonb(bf_info(filter)) FROM blooms WHERE name = %s",
               "cuckoo": "SELECT to_jsonb(cf_info(filter)) FROM cuckoos WHERE name = %s",
               "named bloom": "SELECT to_jsonb(bf_stats(%s))",
               "named cuckoo": "SELECT to_jsonb(cf_stats(%s))"}
    for sample in fetch_samples(migrated_db, *queries):
        estimates = {field: pytest.approx(sample.info[field], rel=0.05)
                     for field in ("cardinality", "current_error_rate")}
        info = fetch_value(migrated_db, queries[sample.kind], sample.name)
        assert info == {**sample.info, **estimates}, sample.name


def test_the_dump_has_the_bytes_that_the_release_writes(restored_db, updated_db):
    """Also shows that input and output leave the bytes unchanged."""
    dump = (FIXTURES / "dump.sql").read_text()
    query = """SELECT name, filter::text FROM blooms
               UNION ALL SELECT name, filter::text FROM cuckoos ORDER BY 1, 2"""
    values = updated_db.execute(query).fetchall()
    assert values == restored_db.execute(query).fetchall()
    assert [name for name, text in values if f"\n{name}\t\\{text}\n" not in dump] == []


def test_values_take_further_operations(migrated_db):
    new_keys = "ARRAY(SELECT generate_series(20001, 22000))"
    operations = [
        ("bloom", f"bf_add_all(filter, {new_keys})", True),
        ("bloom", f"filter | (SELECT bf_agg(k) FROM unnest({new_keys}) k)", True),
        ("bloom", "bf_compact(filter)", False),
        ("cuckoo", f"cf_add_all(filter, {new_keys})", True),
        ("cuckoo", "cf_remove(cf_add(filter, 0), 0)", False),
    ]
    for kind, operation, adds_keys in operations:
        results = migrated_db.execute(f"""
            WITH result AS MATERIALIZED (
                SELECT name, key_count, {operation} AS filter FROM {kind}s JOIN samples USING (name)
                WHERE kind = %s AND key_expression = 'n' AND name NOT LIKE '%%no growth')
            SELECT name, bool_and(filter @> n) FROM result, unnest(
                ARRAY(SELECT generate_series(1, key_count)) || CASE WHEN %s THEN {new_keys} END) n
            GROUP BY name""", [kind, adds_keys]).fetchall()
        assert {all_found for _, all_found in results} == {True}, (operation, results)


def test_named_filters_take_inserts(migrated_db):
    for sample in fetch_samples(migrated_db, "named bloom", "named cuckoo"):
        prefix = "cf" if sample.kind == "named cuckoo" else "bf"
        name = sql.quote(sample.name)
        key, old_count = sample.key_expression, sample.key_count
        if old_count:
            assert not fetch_value(migrated_db, f"SELECT {prefix}_insert({name}, {key})"
                                                " FROM (VALUES (1)) keys (n)"), sample.name
        migrated_db.execute(f"""
            SELECT {prefix}_insert({name}, {key})
            FROM generate_series({old_count + 1}, {old_count + 500}) n""")
        migrated_db.execute(f"""
            SELECT {prefix}_insert_each({name}, array_agg({key}))
            FROM generate_series({old_count + 501}, {old_count + 1000}) n""")
        assert (find_present_keys(migrated_db, sample.probe, old_count + 1000)
                == list_keys(old_count + 1000)), sample.name


def test_named_cuckoo_filters_take_deletes(migrated_db):
    for sample in fetch_samples(migrated_db, "named cuckoo"):
        kept_count = sample.key_count // 2
        deleted_keys = list_keys(sample.key_count)[kept_count:]
        assert all(fetch_value(migrated_db, "SELECT cf_delete_each(%s, %s::int[])",
                               sample.name, deleted_keys)), sample.name
        assert (fetch_value(migrated_db, "SELECT cardinality FROM cf_stats(%s)", sample.name)
                == sample.info["cardinality"] - len(deleted_keys)), sample.name
        assert find_present_keys(migrated_db, sample.probe, kept_count) == list_keys(kept_count)


def test_named_filters_still_reject_row_changes(migrated_db):
    for sample in fetch_samples(migrated_db, "named bloom", "named cuckoo"):
        if sample.key_count:
            with pytest.raises(psycopg.Error, match="filter"):
                migrated_db.execute(f"DELETE FROM {sample.name}")


def test_the_status_view_lists_every_filter(migrated_db):
    statuses = dict(migrated_db.execute("SELECT name::text, status FROM bloomfilter_status"))
    usable_names = [sample.name
                    for sample in fetch_samples(migrated_db, "named bloom", "named cuckoo")]
    assert {statuses[name] for name in usable_names} == {"ok"}
    assert statuses["dropped_source"] != "ok"


def test_an_updated_database_survives_a_dump(outdated_cluster, updated_db, tmp_path):
    outdated_cluster.run_client("pg_dump", "--file", tmp_path / "dump", updated_db.info.dbname)
    database = create_owned_database(outdated_cluster)
    assert run_script(outdated_cluster, database, tmp_path / "dump") == []
    with outdated_cluster.connect(database, OWNER) as db:
        for sample in fetch_samples(db, "named bloom", "named cuckoo"):
            assert_same_answers(db, sample, sample.probe)
        assert fetch_value(db, "SELECT bf_exists('user_ids', 2)")


def test_a_removed_function_raises_an_error_until_the_update(outdated_db):
    """docs/install.md lists these statements."""
    statements = ["INSERT INTO orders VALUES (99)", "ALTER TABLE blooms ADD note text",
                  "DROP TABLE guavas"]
    for statement in statements:
        with pytest.raises(psycopg.errors.UndefinedFunction, match="could not find function"):
            outdated_db.execute(statement)
    outdated_db.execute("ALTER EXTENSION bloomfilter UPDATE")
    for statement in statements:
        outdated_db.execute(statement)


# For each tracked filter with a source: the old table's new name, and the indexes as
# (table, column, name). The name is None where the index cannot have the filter's name.
CONVERSIONS = {
    "user_ids": ("user_ids_untracked", [("users", "id", "user_ids")]),
    '"User Names"': ('"User Names_untracked"', [("users", "folded", '"User Names"')]),
    "event_ids": ("event_ids_untracked", [("events", "id", "event_ids")]),
    "two_sources": ("two_sources_untracked", [("orders", "id", None), ("refunds", "id", None)]),
    "renamed_source": ("renamed_source_untracked", [("new_name", "id", "renamed_source")]),
    "disabled_trigger": ("disabled_trigger_untracked", [("paused", "id", "disabled_trigger")]),
    "x" * 63: ("x" * 53 + "_untracked", [("tickets", "id", "x" * 63)]),
    "taken": ("taken_untracked1", [("invoices", "id", "taken")]),
    "app.other_schema": ("app.other_schema_untracked", [("visits", "id", "other_schema")]),
}


def fetch_converted_samples(db):
    samples = [sample for sample in fetch_samples(db, "tracked") if sample.name != "dropped_source"]
    assert {sample.name for sample in samples} == set(CONVERSIONS)
    return samples


def assert_is_plain_named_filter(db, sample, name):
    """The filter has the sample's keys and settings, and takes inserts."""
    probe = f"bf_exists({sql.quote(name)}, {sample.key_expression})"
    assert_same_answers(db, sample, probe)
    assert (fetch_value(db, "SELECT error_rate FROM bf_stats(%s)", name)
            == sample.info["error_rate"]), name
    db.execute(f"SELECT bf_insert({sql.quote(name)}, {sample.key_expression})"
               " FROM generate_series(1, 500) n")
    assert find_present_keys(db, probe, 500) == list_keys(500), name


def assert_raises_upgrade_error(db, sample):
    """Returns the statement that the error's hint gives, to make it a plain named filter."""
    name, key = sql.quote(sample.name), sample.key_expression
    for call in [f"bf_exists({name}, {key})", f"bf_exists_each({name}, ARRAY[{key}])",
                 f"bf_insert({name}, {key})", f"bf_insert_each({name}, ARRAY[{key}])"]:
        with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState) as caught:
            db.execute(f"SELECT {call} FROM (VALUES (2)) keys (n)")
        assert "USING bloomfilter" in caught.value.diag.message_hint
    return re.search("DELETE FROM .*", caught.value.diag.message_hint)[0].rstrip(".")


def test_the_update_keeps_each_tracked_filters_keys(updated_db):
    for sample in fetch_converted_samples(updated_db):
        assert_is_plain_named_filter(updated_db, sample, CONVERSIONS[sample.name][0])


def test_the_update_indexes_each_tracked_column(outdated_db):
    db, notices = outdated_db, []
    db.add_notice_handler(lambda notice: notices.append(notice.message_detail))
    db.execute("ALTER EXTENSION bloomfilter UPDATE")
    [notice] = notices

    for sample in fetch_converted_samples(db):
        new_table_name, indexes = CONVERSIONS[sample.name]
        assert new_table_name in notice
        for table, column, expected_name in indexes:
            [(name,)] = db.execute("""
                SELECT indexrelid::regclass::text FROM pg_index
                WHERE indrelid = %s::regclass AND pg_get_indexdef(indexrelid) LIKE %s
            """, [table, f"% USING bloomfilter ({column}) %"]).fetchall()
            assert name == expected_name or expected_name is None
            assert name in notice
            assert (fetch_value(db, "SELECT error_rate FROM bf_stats(%s)", name)
                    == sample.info["error_rate"]), name

            new_rows = "n, 'User ' || n" if table == "users" else "n"
            db.execute(f"INSERT INTO {table} SELECT {new_rows} FROM generate_series(100, 600) n")
            assert fetch_value(db, f"SELECT bool_and(bf_exists(%s, {column})) FROM {table}", name)
    assert fetch_value(db, "SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'bf_track%'") == 0


def test_the_old_name_never_answers_for_only_some_of_its_rows(updated_db):
    with pytest.raises(psycopg.errors.UndefinedTable):
        updated_db.execute("SELECT bf_exists('two_sources', 2)")
    [sample] = [sample for sample in fetch_samples(updated_db, "tracked")
                if sample.name == "dropped_source"]
    updated_db.execute(assert_raises_upgrade_error(updated_db, sample))
    assert_is_plain_named_filter(updated_db, sample, sample.name)


def test_a_restored_tracked_filter_raises_an_error_and_keeps_its_keys(restored_db):
    restored_db.execute("INSERT INTO users VALUES (99, 'writes to the source succeed')")
    for sample in fetch_samples(restored_db, "tracked"):
        restored_db.execute(assert_raises_upgrade_error(restored_db, sample))
        assert_is_plain_named_filter(restored_db, sample, sample.name)
