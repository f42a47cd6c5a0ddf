"""Seeded random queries return the same rows with and without filter indexes."""

import os
import random
from collections import Counter

import psycopg
import pytest

SEED = int(os.environ.get("SEED", 1))

COLUMNS = """
    i::int AS id, i::bigint AS big, i::numeric AS amount, (i / 4.0)::real AS ratio,
    'key' || i AS label, ('key' || i)::char(12) AS padded, ('key' || i)::name AS title,
    ('Key' || i)::citext AS login, date '2030-01-01' + i::int AS day,
    timestamp '2030-01-01' + i * interval '1 day' AS moment, md5(i::text)::uuid AS token,
    (enum_range(NULL::color))[1 + i % 3] AS color, ARRAY[i::int, 1] AS pair,
    (i % 7)::int AS tenant, i % 2 = 0 AS is_active"""

FILTER_KEYS = [
    "(id)", "(big)", "(amount)", "(ratio)", "(label)", "(padded)", "(title)", "(login)", "(day)",
    "(moment)", "(token)", "(pair)", "(tenant, label)", "(color, id)", "(upper(label))",
    "((big + 1)) WHERE is_active",
]
BTREE_KEYS = ["id", "big", "label", "day", "tenant, label", "upper(label)", "login"]
INNER_TABLES = ["indexed", "unindexed", "partitioned", "secured", "inherited"]
OUTER_TABLES = ["mostly_absent", "mostly_present", "unanalyzed", "partitioned_outer"]

# Pairs of an inner expression (over t) and an outer one (over o) that = compares.
KEYS = [[pair] for pair in [
    ("t.id", "o.id"), ("t.id", "o.big"), ("t.big", "o.id"), ("t.big", "o.id + 3"),
    ("t.amount", "o.amount"), ("t.amount", "o.id * 1.0"), ("t.id", "o.amount"),
    ("t.ratio", "o.ratio"), ("t.ratio", "o.ratio::float8"), ("t.ratio", "o.amount / 4"),
    ("t.label", "o.label"), ("t.label", "o.label::varchar"), ("t.label", "o.title"),
    ("t.label", "o.padded"), ("t.padded", "o.padded"), ("t.padded", "(o.label || ' ')::bpchar"),
    ("t.title", "o.label"), ("t.label", 'o.label COLLATE "C"'), ("t.login", "o.label::citext"),
    ("t.login::text", "initcap(o.label)"), ("t.day", "o.day"), ("t.day", "o.moment"),
    ("t.moment", "o.day"), ("t.token", "o.token"), ("t.pair", "o.pair"),
    ("upper(t.label)", "upper(o.label)"), ("t.big + 1", "o.big + 1"), ("t.id::oid", "o.id::oid"),
]] + [
    [("t.tenant", "o.tenant"), ("t.label", "o.label")],
    [("t.label", "o.label"), ("t.tenant", "o.tenant::bigint")],
    [("t.tenant", "3"), ("t.label", "o.label")],
    [("t.color", "o.color"), ("t.id", "o.big")],
]
CASE_INSENSITIVE_KEY = [("t.label COLLATE case_insensitive", "upper(o.label)")]

EXTRA_CONDITIONS = ["true", "true", "t.is_active", "o.is_active", "t.tenant <> o.id % 5",
                    "t.id < 0", "(t.tenant = 1 OR o.tenant = 2)", "now() > '2000-01-01'"]

QUERIES = [
    "SELECT o.id, o.label FROM {outer} o WHERE NOT EXISTS (SELECT FROM {inner} t WHERE {on})",
    "SELECT count(*) FROM {outer} o WHERE NOT EXISTS (SELECT FROM {inner} t WHERE {on})",
    "SELECT o.id FROM {outer} o WHERE EXISTS (SELECT FROM {inner} t WHERE {on})",
    "SELECT o.id, t.label FROM {outer} o JOIN {inner} t ON {on}",
    "SELECT o.id, t.id, t FROM {outer} o LEFT JOIN {inner} t ON {on} WHERE o.tenant < 2",
    "SELECT o.id FROM {outer} o LEFT JOIN {inner} t ON {on} WHERE t.token IS NULL",
    "SELECT o.id, t.id FROM {outer} o LEFT JOIN {inner} t ON {on}"
    " WHERE coalesce(t.tenant, o.tenant + 1) = 3",
    "SELECT o.id, t.id FROM {inner} t RIGHT JOIN {outer} o ON {on}",
    "SELECT o.id, t.marker FROM {outer} o"
    " LEFT JOIN (SELECT *, coalesce(tenant, 9) AS marker FROM {inner}) t ON {on}",
    "SELECT o.id, t.id, u.id FROM {outer} o LEFT JOIN {inner} t ON {on}"
    " LEFT JOIN indexed u ON u.id = t.id + 2",
    "SELECT n, j.* FROM generate_series(1, 40) n LEFT JOIN (SELECT o.id, coalesce(t.id, -o.id)"
    " FROM {outer} o LEFT JOIN {inner} t ON {on}) j ON j.id = n",
    "SELECT o.id FROM (SELECT DISTINCT * FROM {outer} WHERE tenant = 3) o"
    " WHERE NOT EXISTS (SELECT FROM {inner} t WHERE {on})",
    "SELECT o.id FROM {outer} o WHERE o.id < 30"
    " AND (o.tenant = 1 OR NOT EXISTS (SELECT FROM {inner} t WHERE {on}))",
    "SELECT n, (SELECT count(*) FROM {outer} o WHERE o.tenant <> n AND NOT EXISTS"
    " (SELECT FROM {inner} t WHERE {on})) FROM generate_series(1, 3) n",
    "SELECT n, j.* FROM generate_series(1, 3) n, LATERAL (SELECT count(*), sum(o.id) FROM {outer} o"
    " JOIN {inner} t ON {on} AND t.tenant <> n) j",
    "SELECT n, j.* FROM generate_series(1, 3) n, LATERAL (SELECT count(*), sum(o.id) FROM {outer} o"
    " JOIN {inner} t ON {on} WHERE o.tenant <> n) j",
    "SELECT o.id FROM {outer} o WHERE NOT EXISTS (SELECT FROM {inner} t WHERE {on})"
    " ORDER BY o.id LIMIT 7",
    "SELECT o.id, t.id FROM {outer} o JOIN {inner} t ON {on} FOR UPDATE",
    "DELETE FROM {outer} o WHERE NOT EXISTS (SELECT FROM {inner} t WHERE {on}) RETURNING o.id",
    "UPDATE {inner} t SET tenant = -1 FROM {outer} o WHERE {on} RETURNING t.id",
    "INSERT INTO {inner} SELECT * FROM {outer} o WHERE o.id > 0"
    " AND NOT EXISTS (SELECT FROM {inner} t WHERE {on}) RETURNING id",
]
MERGE = """
    MERGE INTO {inner} t USING (SELECT DISTINCT * FROM {outer} WHERE id > 0) o ON {on}
    WHEN MATCHED THEN UPDATE SET tenant = -1 WHEN NOT MATCHED THEN INSERT (id) VALUES (o.id);
    SELECT id, tenant FROM {inner}"""

PARALLEL = {"parallel_setup_cost": 0, "parallel_tuple_cost": 0, "min_parallel_table_scan_size": 0}
SETTINGS = [
    {}, {}, {"random_page_cost": 0.1}, {"random_page_cost": 100}, {"work_mem": "64kB"},
    {"enable_hashjoin": "off"}, {"enable_nestloop": "off"}, {"enable_partitionwise_join": "on"},
    {"enable_hashjoin": "off", "enable_nestloop": "off"},
    PARALLEL, {**PARALLEL, "work_mem": "64kB"},
    {**PARALLEL, "parallel_leader_participation": "off"},
]


def create_partitioned(db, name):
    db.execute(f"""
        CREATE TABLE {name} (LIKE indexed) PARTITION BY RANGE (id);
        CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES FROM (MINVALUE) TO (900);
        CREATE TABLE {name}_2 PARTITION OF {name} DEFAULT PARTITION BY HASH (label);
        CREATE TABLE {name}_2a PARTITION OF {name}_2 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE {name}_2b (dropped int, LIKE indexed);
        ALTER TABLE {name}_2b DROP dropped;
        ALTER TABLE {name}_2 ATTACH PARTITION {name}_2b FOR VALUES WITH (MODULUS 2, REMAINDER 1)""")


def create_tables(db):
    """The inner tables hold multiples of 3, and the filters pass a tenth of the other keys."""
    def select_rows(series):
        return f"SELECT {COLUMNS} FROM (SELECT nullif(n, 300) AS i FROM {series} n) numbers"

    db.execute(f"""
        CREATE EXTENSION citext;
        CREATE TYPE color AS ENUM ('red', 'green', 'blue');
        CREATE TABLE indexed AS {select_rows("generate_series(3, 6000, 3)")};
        INSERT INTO indexed SELECT * FROM indexed WHERE id < 20;
        CREATE TABLE unindexed AS TABLE indexed;
        CREATE TABLE secured AS TABLE indexed;
        CREATE TABLE inherited AS SELECT * FROM indexed WHERE id < 500;
        CREATE TABLE inheritor () INHERITS (inherited);
        INSERT INTO inheritor SELECT * FROM indexed WHERE id >= 500;
        CREATE TABLE mostly_absent AS {select_rows("generate_series(1, 3600, 3)")};
        INSERT INTO mostly_absent SELECT * FROM indexed WHERE id % 50 = 0 OR id IS NULL;
        CREATE TABLE mostly_present AS SELECT * FROM indexed WHERE id < 4000 OR id IS NULL;
        INSERT INTO mostly_present SELECT * FROM mostly_absent WHERE id < 200""")
    create_partitioned(db, "partitioned")
    create_partitioned(db, "partitioned_outer")
    db.execute("INSERT INTO partitioned TABLE indexed")
    db.execute("INSERT INTO partitioned_outer TABLE mostly_absent")
    for table in INNER_TABLES + ["inheritor"]:
        for key in FILTER_KEYS:
            columns, where, predicate = key.partition(" WHERE")
            db.execute(f"CREATE INDEX ON {table} USING bloomfilter {columns}"
                       f" WITH (error_rate = 0.1) {where}{predicate}")
        for key in BTREE_KEYS if table != "unindexed" else []:
            db.execute(f"CREATE INDEX ON {table} ({key})")
    role = f"reader_{db.info.dbname}"
    db.execute("VACUUM ANALYZE")
    db.execute(f"""
        CREATE TABLE unanalyzed WITH (autovacuum_enabled = off) AS
        TABLE mostly_absent UNION ALL TABLE mostly_present;
        CREATE ROLE {role};
        GRANT ALL ON ALL TABLES IN SCHEMA public TO {role};
        ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
        CREATE POLICY visible ON secured USING (id % 4 <> 0) WITH CHECK (true)""")
    has_icu = db.execute("SELECT FROM pg_collation WHERE collname = 'und-x-icu'").rowcount > 0
    if has_icu:
        db.execute("CREATE COLLATION case_insensitive"
                   " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    db.execute(f"SET ROLE {role}; SET jit = off")
    return KEYS + [CASE_INSENSITIVE_KEY] * has_icu


def run_query(db, query, settings, is_enabled):
    """Returns the last statement's rows, or the SQLSTATE. Changes are rolled back."""
    try:
        with db.transaction(force_rollback=True):
            for name, value in {**settings, "bloomfilter.enable_index_filter": is_enabled}.items():
                db.execute(f"SET LOCAL {name} = '{value}'")
            cursor = db.execute(query, prepare=False)
            while cursor.nextset():
                pass
            return [repr(row) if "EXPLAIN" not in query else row[0] for row in cursor]
    except (psycopg.errors.CardinalityViolation, psycopg.errors.InsufficientPrivilege) as error:
        return [error.sqlstate]


def list_executed_nodes(plan):
    """Names the nodes that ran, and the joins that ran under a filter join."""
    name = plan.get("Custom Plan Provider")
    children = [child for child in plan.get("Plans", []) if child["Actual Loops"] > 0]
    names = [name] if name else []
    if name == "Bloom Filter Join":
        names += [child["Node Type"] for child in children if "Join Type" in child]
    if name == "Bloom Filter" and not children:
        names.append("skipped scan")
    return names + [each for child in children for each in list_executed_nodes(child)]


def check_query(db, query, settings, coverage):
    expected = run_query(db, query, settings, False)
    assert Counter(run_query(db, query, settings, True)) == Counter(expected), (query, settings)

    # PostgreSQL's JSON is malformed for an analyzed MERGE with several target tables.
    if "MERGE" in query:
        lines = run_query(db, f"EXPLAIN (ANALYZE, VERBOSE) {query.split(';')[0]}", settings, True)
        coverage["MERGE"] += any("Bloom Filter Join" in line for line in lines)
        return
    plan, = run_query(db, f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}", settings, True)
    if isinstance(plan, list):
        coverage.update(set(list_executed_nodes(plan[0]["Plan"])))


@pytest.fixture
def keys(db):
    return create_tables(db)


def test_joins_return_the_same_rows(db, keys):
    generator = random.Random(SEED)
    query_count = 400
    queries = QUERIES + [MERGE] * (db.info.server_version >= 150000)
    coverage = Counter()
    for _ in range(query_count):
        conditions = [" = ".join(generator.sample(pair, 2)) for pair in generator.choice(keys)]
        query = generator.choice(queries).format(
            outer=generator.choice(OUTER_TABLES), inner=generator.choice(INNER_TABLES),
            on=" AND ".join(conditions + [generator.choice(EXTRA_CONDITIONS)]))
        check_query(db, query, generator.choice(SETTINGS), coverage)

    assert coverage["Bloom Filter Join"] > query_count / 4, coverage
    for name in ["Nested Loop", "Hash Join", "Merge Join", "Bloom Filter"]:
        assert coverage[name] > 0, coverage
    assert (coverage["MERGE"] > 0) == (MERGE in queries)


def test_scans_return_the_same_rows(db, keys):
    generator = random.Random(SEED)
    query_count = 200
    coverage = Counter()
    for _ in range(query_count):
        source = "FROM {} o WHERE o.id {} LIMIT 1".format(
            generator.choice(OUTER_TABLES[:2]), generator.choice(["> 1000", "< 50", "IS NULL"]))
        conditions = [
            f"{column} = ANY (ARRAY[(SELECT {value} {source}), NULL])"
            if generator.random() < 0.3 and "pair" not in column
            else f"{column} = (SELECT {value} {source})"
            for column, value in generator.choice(keys)]
        query = generator.choice([
            "SELECT t.id, t.tableoid FROM {} t WHERE {}", "SELECT count(*) FROM {} t WHERE {}",
            "SELECT t FROM {} t WHERE {} FOR UPDATE", "DELETE FROM {} t WHERE {} RETURNING t.id",
            "SELECT t.id FROM {} t WHERE {} AND t.is_active ORDER BY t.id",
        ]).format(generator.choice(INNER_TABLES), " AND ".join(conditions))
        check_query(db, query, generator.choice(SETTINGS), coverage)

    assert coverage["skipped scan"] > query_count / 4, coverage
