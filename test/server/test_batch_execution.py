"""Queries give the same rows, order, errors and locks with batch execution on and off."""

import os
import random
import re

import psycopg
import pytest

from named_support import start_blocked_query

QUERY_COUNT = int(os.environ.get("RANDOM_QUERIES", 250))
SEED = int(os.environ.get("RANDOM_SEED", 1))

# `items` has NULLs, dead rows, a dropped column, a column that old rows lack, toasted values,
# and late rows on which some expressions fail.
SETUP = """
    CREATE TYPE size AS ENUM ('s', 'm', 'l');
    CREATE TYPE pair AS (a int, b text);
    CREATE TABLE items AS
    SELECT 0 AS dropped, n AS id, nullif(n, n / 7 * 7)::bigint AS k, (n % 100)::int2 AS small,
           CASE WHEN n % 500 = 0 THEN repeat(n::text, 3000)
                WHEN n % 11 > 0 THEN 'Key ' || n END AS name,
           CASE WHEN n = 1900 THEN 'none' ELSE n::text END AS digits,
           (enum_range(NULL::size))[n % 3 + 1] AS size, (n, 'p')::pair AS pair,
           CASE WHEN n = 1700 THEN 2147483647 ELSE n END AS edge, n % 20 AS filter_id
    FROM generate_series(1, 2000) n;
    ALTER TABLE items DROP dropped, ADD late bigint DEFAULT 4;
    DELETE FROM items WHERE id % 13 = 0;
    UPDATE items SET late = k WHERE id % 5 = 0;
    CREATE INDEX ON items (id) INCLUDE (k);

    CREATE TABLE parts (LIKE items) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (900);
    CREATE TABLE high AS SELECT late, filter_id, edge, pair, size, digits, name, small, k, id
        FROM items LIMIT 0;
    ALTER TABLE parts ATTACH PARTITION high DEFAULT;
    INSERT INTO parts TABLE items;
    CREATE INDEX ON parts (id);

    CREATE TABLE filters AS
    SELECT bf_agg(k) AS numbers, cf_agg(k) AS cuckoo, bf_agg(name) AS names,
           bf_agg(lower(name), 1000) AS lowered, bf_agg((k, name)) AS tuples,
           bf_agg(size) FILTER (WHERE size = 'm') AS sizes, bf_agg(pair) AS pairs,
           bf_agg(ARRAY[k, 1]) AS arrays, bf_agg(to_jsonb(k)) AS documents,
           bf_guava_agg(k, 'long', 2000, 0.01) AS guava, bf_spark_agg(name, 2000, 0.01) AS spark,
           NULL::bloomfilter AS missing, bf_create() AS empty
    FROM items WHERE id % 4 = 0;
    CREATE TABLE many AS
    SELECT g AS filter_id, CASE WHEN g > 0 THEN bf_agg(n, 20000) END AS numbers
    FROM generate_series(0, 19) g, generate_series(g, 12000, 3) n GROUP BY g;

    SELECT bf_reserve('named_bloom', 2000, 0.01), cf_reserve('named_cuckoo', 2000, 0.01);
    SELECT bf_insert('named_bloom', k), cf_insert('named_cuckoo', k) FROM items WHERE id % 3 = 0;
    CREATE TABLE indexed AS SELECT k, name FROM items WHERE id % 5 = 0;
    CREATE INDEX indexed_k ON indexed USING bloomfilter (k);
    CREATE INDEX indexed_both ON indexed USING bloomfilter (k, name);
    CREATE SEQUENCE counter;
    ANALYZE
"""

INTEGER_KEYS = ["k", "k", "id", "late", "small", "k + 1", "id * 2 - small", "k % 300", "edge + 1",
                "10000 / (id - 1500)", "k / -1", "abs(k)", "coalesce(k, 8)", "length(name) + id"]

# A call, and the keys for it.  {column} is replaced by a reference to that column of `filters`.
PROBES = [
    ("{numbers} @> ({key})", INTEGER_KEYS + ["digits", "name"]),
    ("({key}) <@ {numbers}", INTEGER_KEYS),
    ("cf_contains({cuckoo}, {key})", INTEGER_KEYS),
    ("bf_contains({names}, {key})", ["name", "name::varchar", "'Key ' || id", "name || ''"]),
    ("bf_contains({lowered}, {key})", ["lower(name)"]),
    ("bf_contains({tuples}, {key})", ["(k, name)", "(id + 0, name || '')", "(edge + 1, name)"]),
    ("bf_contains({sizes}, {key})", ["size"]),
    ("bf_contains({pairs}, {key})", ["pair", "(id, 'p')::pair"]),
    ("bf_contains({arrays}, {key})", ["ARRAY[k, 1]"]),
    ("bf_contains({documents}, {key})", ["to_jsonb(k)"]),
    ("bf_contains({missing}, {key})", ["k", "edge + 1"]),
    ("bf_contains({empty}, {key})", ["k", "name"]),
    ("bf_guava_contains({guava}, {key}, 'long')", INTEGER_KEYS),
    ("bf_spark_contains({spark}, {key})", ["name"]),
    ("bf_exists('named_bloom', {key})", INTEGER_KEYS),
    ("cf_exists('named_cuckoo', {key})", INTEGER_KEYS),
    ("bf_exists('indexed_k', {key})", INTEGER_KEYS),
    ("bf_exists('indexed_both', {key})", ["(k, name)"]),
]

CONDITIONS = ["id <> 1500", "edge < 5000", "id % 2 = 0", "digits <> 'none'", "name LIKE 'Key%'",
              "id BETWEEN 100 AND 1400", "id > 300", "10000 / (id - 1800) < 9000", "k IS NOT NULL",
              "current_user <> 'nobody'", "id IN (SELECT id FROM items WHERE small < 70)",
              "small > (SELECT 10)", "nextval('counter') % 3 > 0"]

AGGREGATES = ["bf_agg({key})", "bf_agg({key}, 3000)", "bf_agg({key}, NULL, 0.001)",
              "bf_agg({key}, (SELECT 5000), 0.02)", "cf_agg({key}, 3000)", "count({key})"]
AGGREGATE_KEYS = INTEGER_KEYS + ["name", "lower(name)", "(k, name)", "size", "pair", "t.ctid",
                                 "to_jsonb(k)", "NULL::int"]

SETTINGS = ["enable_seqscan", "enable_indexscan", "enable_bitmapscan", "enable_hashjoin",
            "enable_material", "enable_hashagg", "enable_partitionwise_aggregate"]


class QueryGenerator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choose = self.random.choice

    def build_probe(self, column_template):
        call, keys = self.choose(PROBES)
        call = call.replace("{key}", self.choose(keys))
        return re.sub(r"\{(\w+)\}", lambda match: column_template.format(match[1]), call)

    def build_nested_probe(self, column_template):
        first, second = (self.build_probe(column_template) for _ in range(2))
        condition = self.choose(CONDITIONS)
        return self.choose([
            f"CASE WHEN {condition} THEN {first} ELSE {second} END",
            f"CASE id % 3 WHEN 1 THEN name || ({first}) || id END LIKE '%true%'",
            f"coalesce({first}, {second})",
            f"(id < 0 OR {condition} AND {first})"])

    def build_probe_condition(self, column_template):
        probe = self.build_probe(column_template)
        return self.choose([
            probe, probe, f"NOT {probe}", f"({probe}) IS NOT TRUE",
            f"(NOT {probe} OR NOT EXISTS (SELECT FROM items o WHERE o.id = t.k + 1 OFFSET 0))",
            f"({self.choose(CONDITIONS)} OR {probe})",
            f"({probe} OR {self.build_probe(column_template)})",
            self.build_nested_probe(column_template)])

    def build_where(self, column_template, probe_counts):
        conditions = self.random.sample(CONDITIONS, self.choose([0, 0, 1, 2]))
        conditions += [self.build_probe_condition(column_template)
                       for _ in range(self.choose(probe_counts))]
        self.random.shuffle(conditions)
        return " AND ".join(conditions) or "true"

    def build_source(self):
        """Returns a FROM list, and how a column of `filters` is referenced there."""
        table = self.choose(["items", "items", "parts"]) + " t"
        return self.choose([
            (table, "(SELECT {} FROM filters)"),
            (table, "(SELECT {} FROM filters)"),
            (f"{table}, filters f", "f.{}"),
            (f"{table} LEFT JOIN filters f ON true", "f.{}"),
            (f"{table}, (TABLE filters UNION ALL TABLE filters LIMIT {self.choose([1, 2])}) f",
             "f.{}"),
            (f"{table}, (SELECT * FROM filters, generate_series(1, 3) n WHERE n + 0 > 0 "
             "OFFSET 0) f", "f.{}"),
            ("(SELECT *, ctid, tableoid FROM items ORDER BY small OFFSET 0) t",
             "(SELECT {} FROM filters)"),
            (f"{table} JOIN many USING (filter_id)", "(SELECT {} FROM filters)"),
        ])

    def build_aggregate(self):
        aggregate = self.choose(AGGREGATES).format(key=self.choose(AGGREGATE_KEYS))
        if self.random.random() < 0.2:
            aggregate += f" FILTER (WHERE {self.choose(CONDITIONS)})"
        return f"md5({aggregate}::text)"

    def build_query(self):
        source, template = self.build_source()
        where = self.build_where(template, [1, 1, 2])
        any_where = self.build_where(template, [0, 0, 1])
        probe = self.choose([self.build_probe, self.build_probe, self.build_nested_probe])(template)
        limit = f" LIMIT {self.choose([1, 5, 300])}"
        scalar_where = self.build_where("(SELECT {} FROM filters)", [1])
        scalar_probe = self.build_probe("(SELECT {} FROM filters)")
        return self.choose([
            f"SELECT id, md5(name), late FROM {source} WHERE {where}",
            f"SELECT id, t.ctid, t.tableoid FROM {source} WHERE {where}{limit}",
            f"SELECT id, k FROM {source} WHERE {where} ORDER BY id{limit}",
            f"SELECT count(*), sum(id) FROM {source} WHERE {where}",
            f"SELECT id, {probe} FROM {source} WHERE {any_where}{self.choose(['', limit])}",
            f"SELECT small, count(*) FILTER (WHERE {probe}) FROM {source} WHERE {any_where} "
            "GROUP BY small",
            f"SELECT count(*) FILTER (WHERE {probe}), count(k) FROM {source} WHERE {any_where}",
            f"SELECT {probe}, count(*) FROM {source} WHERE {any_where} GROUP BY 1",
            f"SELECT {self.build_aggregate()} FROM {source} WHERE {any_where}",
            f"SELECT {self.build_aggregate()}, {self.build_aggregate()}, count(*) FROM {source} "
            f"WHERE {any_where}",
            f"SELECT (SELECT {self.build_aggregate()} FROM {source} "
            f"WHERE {any_where} AND small >= n) FROM unnest('{{0, 200, 60}}'::int[]) n",
            f"SELECT (SELECT count(*) FROM (SELECT FROM {source} WHERE {where} AND small >= n"
            f"{limit}) limited) FROM unnest('{{0, 200, 60}}'::int[]) n",
            f"SELECT {self.choose(['count', 'sum'])}(id) "
            f"FILTER (WHERE numbers @> ({self.choose(INTEGER_KEYS)})) "
            "FROM items t JOIN many USING (filter_id)",
            f"UPDATE {self.choose(['items', 'parts'])} t SET small = 1 WHERE {scalar_where} "
            "RETURNING id",
            f"UPDATE {self.choose(['items', 'parts'])} t SET late = ({scalar_probe})::int "
            "FROM many WHERE many.filter_id = t.filter_id RETURNING id, late",
            f"SELECT id FROM items t WHERE {scalar_where}{limit} FOR UPDATE",
        ])

    def build_settings(self):
        return "; ".join(f"SET {name} = {self.random.random() < 0.75}" for name in SETTINGS)


def run_query(db, query, is_enabled):
    """Returns the rows and the number of nextval() calls, or "error"."""
    db.execute(f"SET bloomfilter.enable_batch_scan = {is_enabled}; SELECT setval('counter', 1)")
    try:
        with db.transaction(force_rollback=True):
            return db.execute(query).fetchall(), db.execute("SELECT currval('counter')").fetchone()
    except (psycopg.DataError, psycopg.errors.DatatypeMismatch):
        # Of two rows that fail, either can be the one that is reported.
        return "error"


@pytest.fixture
def batch_db(db):
    db.execute(SETUP)
    db.execute("SET jit = off; SET max_parallel_workers_per_gather = 0")
    db.prepare_threshold = None
    return db


def test_random_queries_give_the_same_results(batch_db):
    generator = QueryGenerator(SEED)
    batched_count = error_count = 0
    for _ in range(QUERY_COUNT):
        settings, query = generator.build_settings(), generator.build_query()
        batch_db.execute(settings)
        result = run_query(batch_db, query, True)
        if result != "error":
            batched_count += "(Batch " in str(batch_db.execute(f"EXPLAIN {query}").fetchall())
        error_count += result == "error"
        assert result == run_query(batch_db, query, False), f"{settings}; {query}"
    assert batched_count > QUERY_COUNT / 3 and 0 < error_count < QUERY_COUNT / 3


def test_random_parallel_queries_give_the_same_results(batch_db):
    batch_db.execute("SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0; "
                     "SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0")
    generator = QueryGenerator(SEED)
    test_count = 0
    while test_count < QUERY_COUNT // 12:
        query = generator.build_query()
        batch_db.execute(f"{generator.build_settings()}; SET bloomfilter.enable_batch_scan = on")
        plan = str(batch_db.execute(f"EXPLAIN {query}").fetchall())

        # The order of rows varies, and with it the rows under a LIMIT and a cuckoo filter's bytes.
        if re.search(r"Gather.*\(Batch ", plan) and not re.search("LIMIT|cf_agg", query):
            test_count += 1
            results = [run_query(batch_db, f"SELECT q::text FROM ({query}) q ORDER BY 1", is_on)
                       for is_on in (True, False)]
            assert results[0] == results[1], query


PROBE = "(SELECT numbers FROM filters) @> k"


def test_a_merge_join_can_stop_inside_an_incrementally_sorted_input(batch_db):
    batch_db.execute("CREATE TABLE sorted AS SELECT id, small FROM items; "
                     "CREATE INDEX ON sorted (id, small)")
    batch_db.execute("ANALYZE sorted; SET enable_hashjoin = off; SET enable_seqscan = off")
    query = ("SELECT id FROM (SELECT * FROM items "
             "WHERE NOT (SELECT numbers FROM filters) @> abs(1 / (id - 200))) tested "
             "FULL JOIN sorted USING (id, small) LIMIT 5")
    result = run_query(batch_db, query, True)
    assert result == run_query(batch_db, query, False)
    assert result != "error" or batch_db.info.server_version < 180000


def assert_has_batch_node(db, query):
    assert "(Batch " in str(db.execute(f"EXPLAIN {query}").fetchall())


@pytest.mark.parametrize("new_key, expected_ids", [(8, [4, 8, 12]), (9, [4, 12, 16])])
def test_a_concurrently_updated_row_is_tested_again(batch_db, connect, new_key, expected_ids):
    query = ("SELECT array_agg(id) FROM "
             f"(SELECT id FROM items WHERE {PROBE} LIMIT 3 FOR UPDATE) locked")
    assert_has_batch_node(batch_db, query)
    writer = connect(autocommit=False)
    writer.execute("UPDATE items SET k = %s WHERE id = 8", [new_key])
    result = start_blocked_query(batch_db, connect(), query)
    writer.commit()
    assert result.result() == expected_ids


@pytest.mark.parametrize("order_by", ["", "ORDER BY id"])
def test_a_serializable_query_takes_the_same_predicate_locks(batch_db, order_by):
    query = f"SELECT name FROM items WHERE {PROBE} {order_by} LIMIT 2"
    assert_has_batch_node(batch_db, query)
    batch_db.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
    locks = []
    for is_enabled in True, False:
        with batch_db.transaction():
            batch_db.execute(f"SET LOCAL bloomfilter.enable_batch_scan = {is_enabled}; {query}")
            locks.append(set(batch_db.execute(
                "SELECT locktype, relation, page, tuple FROM pg_locks "
                "WHERE mode = 'SIReadLock' AND pid = pg_backend_pid()")))
    assert locks[0] and locks[0] == locks[1]
