"""Random joins give the same rows with exact filters as with arrays, which no hook touches."""

import os
import random

QUERY_COUNT = int(os.environ.get("RANDOM_QUERIES", 100))

SETUP = """
    CREATE SCHEMA with_arrays;
    CREATE SCHEMA with_filters;
    CREATE TABLE keys AS SELECT n AS id, nullif(n * 7 % 23, 5) AS k FROM generate_series(1, 12) n;
    CREATE INDEX ON keys (id);
    CREATE TABLE parts (id int, k int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (4);
    CREATE TABLE high PARTITION OF parts DEFAULT;
    INSERT INTO parts SELECT n % 8, n FROM generate_series(1, 10) n;
    CREATE TABLE members AS SELECT n % 5 AS id, n % 300 AS wide_id, n * 3 AS k
        FROM generate_series(1, 1500) n;

    SET search_path = with_arrays, public;
    CREATE FUNCTION has(int[], int) RETURNS boolean LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
        RETURN array_position($1, $2) IS NOT NULL;
    CREATE OPERATOR @> (LEFTARG = int[], RIGHTARG = int, FUNCTION = has);
    CREATE FUNCTION append(int[], int) RETURNS int[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
        RETURN $1 || $2;
    CREATE AGGREGATE bf_agg(int) (SFUNC = append, STYPE = int[], INITCOND = '{}');
    CREATE TABLE stored AS SELECT id, bf_agg(k) AS f FROM members GROUP BY id;

    SET search_path = with_filters, public;
    CREATE TABLE stored AS SELECT id, bf_agg(k) AS f FROM members GROUP BY id;
    ANALYZE
"""

COMMON_TABLES = """WITH
    one AS MATERIALIZED (SELECT 1 AS id, bf_agg(k) AS f FROM keys WHERE id < 7),
    several AS MATERIALIZED (SELECT id, bf_agg(k) AS f FROM parts GROUP BY id)"""

FILTERS = [
    "stored", "one", "one", "several",
    "(SELECT 2 AS id, bf_agg(k) AS f FROM parts)",
    "(SELECT id, bf_agg(k) AS f FROM parts GROUP BY id)",
    "(SELECT id, f || f AS f FROM stored OFFSET 0)",
    "(SELECT id + 1 AS id, f || (SELECT f FROM one) AS f FROM stored)",
    "(SELECT * FROM one UNION ALL SELECT * FROM several)",
    "(SELECT * FROM one WHERE (SELECT count(*) FROM keys) > 0)",
    "(SELECT * FROM one WHERE false)",
]
LATERAL_FILTERS = [
    "(SELECT {id} AS id, f FROM one)",
    "(SELECT coalesce({id}, 3) AS id, f FROM one WHERE f @> {id})",
    "(SELECT id, f FROM one WHERE {id} > 2 OFFSET 0)",
    "(SELECT {id} AS id, bf_agg(k) AS f FROM keys WHERE id <= {id})",
    "(WITH own AS MATERIALIZED (SELECT 1 AS id, bf_agg(k) AS f FROM keys WHERE id <= {id})"
    " SELECT own.id, f FROM parts LEFT JOIN own ON f @> k WHERE parts.id < 3 OFFSET 0)",
    "(SELECT {id} AS id, f FROM one UNION ALL SELECT id + {id}, f FROM one)",
]
SUBQUERIES = [
    "(SELECT f @> {id} FROM one)",
    "(SELECT f @> {id} FROM one WHERE id < {id})",
    "EXISTS (SELECT FROM several WHERE f @> {id})",
    "NOT EXISTS (SELECT FROM one WHERE f @> {id})",
    "{id} IN (SELECT id FROM several WHERE f @> {id})",
    "(NOT (SELECT f FROM one) @> {id} OR EXISTS (SELECT FROM keys WHERE k = {id} OFFSET 0))",
    "(NOT (SELECT f FROM one) @> {id} OR ((SELECT f FROM one) @> {id} + 7) IN"
    " (SELECT id > 0 FROM keys))",
    "(WITH own AS MATERIALIZED (SELECT bf_agg(k) AS f FROM keys WHERE id < {id})"
    " SELECT count(*) > 1 FROM parts WHERE (SELECT f @> k FROM own))",
    "(SELECT count(*) FILTER (WHERE f @> k + {id}) > 3 FROM parts LEFT JOIN"
    " (SELECT wide_id, bf_agg(k) AS f FROM members WHERE k < 900 GROUP BY 1) many"
    " ON wide_id > k + 240)",
]
JOIN_TYPES = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
SETTINGS = ["enable_hashjoin", "enable_mergejoin", "enable_material", "enable_memoize",
            "enable_hashagg", "enable_partitionwise_join", "parallel_leader_participation"]


def build_random_query(generator):
    ids, filters = ["t0.id"], []
    source = f"{generator.choice(['keys', 'parts'])} t0"

    def build_condition():
        key, other = generator.choice(ids), ids[-1]
        forms = ["true", f"{key} = {other}", f"{key} < {other} + 2",
                 generator.choice(SUBQUERIES).format(id=key)]
        if filters:
            probe = f"{generator.choice(filters)} @> {key}"
            forms += [probe, probe, f"NOT {probe}", f"({probe}) IS NOT FALSE"]
        return generator.choice(forms)

    for name in ("t1", "t2", "t3")[:generator.randint(1, 3)]:
        kind = generator.choice(JOIN_TYPES)
        table = generator.choice(FILTERS + ["keys", "parts"])
        if kind in ("JOIN", "LEFT JOIN") and generator.random() < 0.4:
            table = "LATERAL " + generator.choice(LATERAL_FILTERS).format(id=generator.choice(ids))
        ids.append(f"{name}.id")
        if table not in ("keys", "parts"):
            filters.append(f"{name}.f")
        test = f"t0.id = {name}.id" if kind == "FULL JOIN" else build_condition()
        source += f" {kind} {table} {name} ON {test}"
    rows = f"SELECT {', '.join(ids)}, {build_condition()} FROM {source} WHERE {build_condition()}"
    update = (f"UPDATE {generator.choice(['keys', 'parts'])} target SET k = k FROM ({rows}) "
              "joined (a, b) WHERE a + b = target.id RETURNING target.*")
    return f"{COMMON_TABLES} {generator.choice([rows, rows, rows, update])}"


def test_random_joins_give_the_same_rows_as_with_arrays(db):
    db.execute(SETUP)
    db.execute("SET jit = off; SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0")
    db.prepare_threshold = None
    generator = random.Random(1)
    materialized_count = 0
    for _ in range(QUERY_COUNT):
        query = build_random_query(generator)
        settings = "".join(f"SET {name} = {generator.random() < 0.7}; " for name in SETTINGS)
        settings += f"SET work_mem = {generator.choice([64, 4096])}; "
        settings += f"SET geqo_threshold = {generator.choice([2, 12, 12])}; "
        db.execute(f"{settings} SET search_path = with_filters, public")
        plan = str(db.execute(f"EXPLAIN (VERBOSE) {query}").fetchall())
        materialized_count += "Filter Materialize" in plan
        rows = sorted(map(str, db.execute(query)))
        db.execute("RESET enable_hashjoin; RESET enable_material; "
                   "SET search_path = with_arrays, public")
        assert rows == sorted(map(str, db.execute(query))), settings + query
    assert materialized_count > QUERY_COUNT / 4
