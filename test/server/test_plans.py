"""Under any plan, a query with filters returns the same rows as with arrays."""

import random

SOURCES = [
    "(SELECT 1 AS id, {agg}(k) AS f FROM keys)",
    "(SELECT k % 3 AS id, {agg}(k) AS f FROM keys GROUP BY 1)",
    "(SELECT k AS id, {agg}(k) AS f FROM keys GROUP BY 1)",
    "(SELECT id, f FROM {stored})",
    "(SELECT id, coalesce(f, NULL) AS f FROM {stored} WHERE id > 0)",
    "(SELECT id, f FROM {stored} UNION ALL SELECT 7, {agg}(k) FROM keys)",
    "(SELECT a.id, b.f FROM {stored} a LEFT JOIN one_cte b ON a.id = b.id)",
    "(SELECT * FROM one_cte WHERE id < 0)",
    "one_cte",
    "many_cte",
]
QUERY_TEMPLATES = [
    "SELECT s.k, x.id FROM {rows} s {join} {source} x ON {on}",
    "SELECT s.k, {probe} FROM {rows} s {join} {source} x ON {on} JOIN keys y ON y.k = s.k",
    "SELECT s.k, {probe} FROM {source} x {join} {rows} s ON {on}",
    "SELECT s.k, x.id FROM {rows} s FULL JOIN {source} x ON x.id = s.k % 3 AND {probe}",
    "SELECT s.k, 0 FROM {rows} s WHERE {negation} EXISTS (SELECT FROM {source} x WHERE {on})",
    "SELECT s.k, 0 FROM {rows} s WHERE s.k % 3 IN (SELECT id FROM {source} x WHERE {probe})",
    "SELECT s.k, (SELECT count(*) FROM {source} x WHERE {on}) FROM {rows} s",
    "SELECT s.k, (SELECT x.id FROM {source} x WHERE {on} ORDER BY {probe}, 1 LIMIT 1) "
    "FROM {rows} s",
    "SELECT s.k, hit FROM {rows} s "
    "LEFT JOIN LATERAL (SELECT {probe} AS hit, s.k AS own FROM {source} x WHERE {on}) l "
    "ON own > 3",
    "SELECT s.k, (SELECT count({probe}) FROM generate_series(1, s.k % 3) LEFT JOIN {source} x "
    "ON {on}) FROM {rows} s",
    "SELECT s.k, x.id FROM {rows} s, {source} x "
    "WHERE NOT {probe} OR NOT EXISTS (SELECT FROM keys y WHERE y.k = s.k + 3)",
]
CTES = """WITH one_cte AS MATERIALIZED (SELECT 1 AS id, {agg}(k) AS f FROM keys),
    many_cte AS MATERIALIZED (SELECT k % 3 AS id, {agg}(k) AS f FROM keys GROUP BY 1)"""
WITH_FILTERS = {"agg": "bf_agg", "stored": "filters", "probe": "(x.f @> s.k)"}
WITH_ARRAYS = {"agg": "array_agg", "stored": "arrays", "probe": "(s.k = ANY (x.f))"}
PLANNER_SETTINGS = ["hashjoin", "mergejoin", "nestloop", "material", "hashagg",
                    "partitionwise_join"]


def test_filters_and_arrays_return_the_same_rows(db):
    """At these sizes, no key of the test is a false positive."""
    db.prepare_threshold = None
    db.execute("""
        CREATE TABLE keys AS SELECT k FROM generate_series(1, 1500) k WHERE k % 5 > 0;
        CREATE TABLE plain AS SELECT nullif(k, 9) AS k FROM generate_series(-5, 24) k;
        CREATE INDEX ON plain (k);
        CREATE INDEX ON keys (k);
        CREATE TABLE parts (k int) PARTITION BY HASH (k);
        CREATE TABLE part0 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE part1 PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parts TABLE plain;
        CREATE TABLE filters AS SELECT k % 3 AS id, bf_agg(k) AS f FROM keys GROUP BY 1;
        CREATE TABLE arrays AS SELECT k % 3 AS id, array_agg(k) AS f FROM keys GROUP BY 1;
        ANALYZE;
        SET jit = off; SET work_mem = '64kB'; SET min_parallel_table_scan_size = 0;
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0""")
    choose = random.Random(1).choice
    materialized_count = 0
    for _ in range(100):
        template = CTES + choose(QUERY_TEMPLATES).format(
            rows=choose(["plain", "parts"]), join=choose(["JOIN", "LEFT JOIN"]),
            source=choose(SOURCES), negation=choose(["", "NOT"]), probe="{probe}",
            on=choose(["true", "{probe}", "x.id = s.k % 3 AND {probe}", "x.id < 3 AND now() > "
                       "'2000-01-01' AND NOT {probe}"]))
        settings = "".join(f"SET enable_{name} = {choose(['on', 'on', 'off'])}; "
                           for name in PLANNER_SETTINGS)
        settings += f"SET max_parallel_workers_per_gather = {choose([0, 0, 0, 2])}"
        db.execute(settings)
        query, reference = (template.format(**names) for names in (WITH_FILTERS, WITH_ARRAYS))
        plan = str(db.execute(f"EXPLAIN VERBOSE {query}").fetchall())
        materialized_count += "Filter Materialize" in plan
        assert (sorted(db.execute(query).fetchall(), key=repr)
                == sorted(db.execute(reference).fetchall(), key=repr)), f"{settings}; {query}"
    assert materialized_count > 20
