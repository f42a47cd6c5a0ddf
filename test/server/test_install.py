"""The extension's installed files, exported symbols, dependencies and catalog entries."""

import os

from cluster import REPO, run_command, stage_installation

MEMBERS = """
    SELECT classid, objid FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'bloomfilter')
"""
FUNCTIONS = f"(SELECT * FROM pg_proc WHERE (tableoid, oid) IN ({MEMBERS})) functions"


def fetch_sorted_column(db, query):
    return sorted(row[0] for row in db.execute(query))


def test_it_works_beside_the_bloom_index(db):
    db.execute("""
        CREATE EXTENSION bloom;
        CREATE TABLE t AS SELECT generate_series(1, 1000) AS k;
        CREATE INDEX ON t USING bloom (k);
        SET enable_seqscan = off
    """)
    query = "SELECT bf_agg(k) @> 7 FROM t WHERE k = 7"
    assert "Bitmap Index Scan on t_k_idx" in "".join(fetch_sorted_column(db, f"EXPLAIN {query}"))
    assert fetch_sorted_column(db, query) == [True]


def test_it_installs_without_plpgsql(server):
    with server.connect(server.create_database(extension=False)) as db:
        db.execute("DROP EXTENSION plpgsql; CREATE EXTENSION bloomfilter")
        assert fetch_sorted_column(db, "SELECT bf_agg(1) = bf_agg(1.0)") == [True]


def test_install_and_uninstall_touch_only_our_files(new_path, pg_config):
    def list_files(root):
        return {(str(path.relative_to(root)), path.is_symlink())
                for path in root.rglob("*") if not path.is_dir()}

    bare, installed = new_path(), new_path()
    stage_installation(bare, pg_config, "--bare")
    stage_installation(installed, pg_config)
    assert any(name.endswith("/bloom.control") for name, _ in list_files(bare))
    changed = [os.path.basename(name) for name, _ in list_files(installed) ^ list_files(bare)]
    assert changed and all(name.startswith("bloomfilter") for name in changed)

    run_command("make", "-C", REPO, "uninstall", f"PG_CONFIG={pg_config}",
                f"DESTDIR={installed}")
    assert list_files(installed) == list_files(bare)


def test_the_library_exports_only_what_the_server_looks_up(server, db):
    directory = run_command(server.bindir / "pg_config", "--pkglibdir").strip()
    symbols = run_command("nm", "--dynamic", "--defined-only", "--just-symbols",
                          f"{directory}/bloomfilter.so")
    called = fetch_sorted_column(db, f"SELECT prosrc FROM {FUNCTIONS} WHERE probin IS NOT NULL")
    exported = set(symbols.split()) - {"Pg_magic_func", "_PG_init"}
    assert exported == {prefix + name for name in called for prefix in ("", "pg_finfo_")}


def test_every_object_has_a_comment(db):
    assert fetch_sorted_column(db, f"""
        SELECT pg_describe_object(classid, objid, 0) FROM ({MEMBERS}) members
        WHERE obj_description(objid, classid::regclass::text) IS NULL
          AND (classid, objid) NOT IN (SELECT tableoid, typarray FROM pg_type)
          AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_type WHERE typrelid <> 0)
    """) == []


def test_no_function_runs_with_its_owners_rights(db):
    assert fetch_sorted_column(db, f"SELECT proname FROM {FUNCTIONS} WHERE prosecdef") == []


def test_only_writers_are_volatile_and_only_they_prevent_parallel_plans(db):
    writers = """proname ~ '_(reserve|insert|delete|merge_filters)'
                 OR prorettype IN ('trigger'::regtype, 'index_am_handler'::regtype)"""
    assert fetch_sorted_column(db, f"""
        SELECT proname || ' ' || provolatile::text || proparallel::text FROM {FUNCTIONS}
        WHERE CASE WHEN {writers} THEN provolatile <> 'v' OR proparallel <> 'u'
                   -- It catches errors in a subtransaction, which a parallel plan cannot start.
                   WHEN proname = 'filter_relation_status' THEN proparallel <> 'u'
                   ELSE provolatile = 'v' OR proparallel = 'u' END
    """) == []


def test_no_function_that_reads_a_table_is_immutable(db):
    assert fetch_sorted_column(db, f"""
        SELECT proname FROM {FUNCTIONS}
        WHERE 'regclass'::regtype = ANY (proargtypes) AND provolatile = 'i'
    """) == []
