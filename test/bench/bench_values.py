"""Probes, and every other call on a bloomfilter value, each against a baseline."""

import math

from harness import Bench


def select_filter(name: str) -> str:
    return f"(SELECT f FROM probed WHERE name = '{name}')"


def measure_probes(bench: Bench) -> None:
    row_count = bench.row_count
    bench.execute(f"""
        CREATE TABLE probed AS
        SELECT 'large' AS name, bf_agg(-k, {row_count}, 0.01) AS f FROM ints
        UNION ALL SELECT 'rows', bf_agg((k % 1000, -k), {row_count}, 0.01) FROM ints
        UNION ALL SELECT 'urls', bf_agg(k || '/', {row_count}, 0.01) FROM urls
        UNION ALL SELECT 'strict', bf_agg(-k, {row_count}, 1e-6) FROM ints
        UNION ALL SELECT 'grown', bf_agg(-k, {row_count // 100}, 0.01) FROM ints
        UNION ALL SELECT 'exact', bf_agg(-k, 1e6) FROM ints WHERE k <= 100000
        UNION ALL SELECT 'small', bf_agg(-k, 1000, 0.01) FROM ints WHERE k <= 1000""")
    large, urls = select_filter("large"), select_filter("urls")
    trivial = "k % 100 = 0"
    for name, table, test, baseline, target in (
            ("`bf_contains` on every row", "ints", f"bf_contains({large}, k)", trivial, 0.7),
            ("`@>`", "ints", f"{large} @> k", trivial, 0.7),
            ("`<@`", "ints", f"k <@ {large}", trivial, 0.7),
            ("`@>`, URLs", "urls", f"{urls} @> k", "k = ''", 0.8),
            ("`NOT @>`", "ints", f"NOT {large} @> k", "k % 100 > 0", 1),
            ("`@>`, the key `k + 1`", "ints", f"{large} @> k + 1", "k + 1 = 0", 1.5),
            ("`@>`, the key `lower(url)`", "urls", f"{urls} @> lower(k)", "lower(k) = ''", 1.5),
            ("`@>`, the key `(k % 1000, k)`", "ints", f"{select_filter('rows')} @> (k % 1000, k)",
             "(k % 1000, k) = (0, 0)", 1.5),
            ("`@>`, a filter of 1,000 keys", "ints", f"{select_filter('small')} @> k", trivial,
             0.7),
            ("`@>`, an exact filter of 100,000 keys", "ints", f"{select_filter('exact')} @> k",
             trivial, None),
            ("`@>`, a rate of 1e-6", "ints", f"{select_filter('strict')} @> k", trivial, None),
            ("`@>`, a filter at 100 times its capacity", "ints", f"{select_filter('grown')} @> k",
             trivial, None)):
        query = f"SELECT count(*) FROM {table} WHERE "
        bench.compare(name, query + test, f"`{baseline}`", query + baseline, target=target,
                      runs=3, headline=name.startswith("`bf_"))


def measure_small_input(bench: Bench) -> None:
    bench.ensure_table("thousand", "SELECT k FROM ints LIMIT 1000")
    for name, query in (
            ("`@>`", f"SELECT count(*) FROM thousand WHERE {select_filter('small')} @> k"),
            ("`bf_agg`", "SELECT bf_agg(k, 1000) IS NULL FROM thousand")):
        bench.compare(f"{name}, 1,000 rows, planned each time",
                      f"SET bloomfilter.enable_batch_scan = on; {query}", "without batches",
                      f"SET bloomfilter.enable_batch_scan = off; {query}", target=1, runs=500)
    bench.execute("RESET bloomfilter.enable_batch_scan")


def measure_array_forms(bench: Bench) -> None:
    key_count = bench.row_count // 10
    stored, of_urls = select_filter("large"), select_filter("urls")
    bench.ensure_table("million", f"SELECT k FROM ints LIMIT {key_count}")
    bench.ensure_table("million_urls", f"SELECT k FROM urls LIMIT {key_count}")
    for name, call, table, target in (
            ("`bf_contains_each`", f"bf_contains_each({stored}, {{}})", "million", 1.3),
            ("`bf_contains_all`", f"bf_contains_all({stored}, {{}})", "million", 1.3),
            ("`bf_contains_any`", f"bf_contains_any({stored}, {{}})", "million", 1.3),
            ("`bf_contains_each`, URLs", f"bf_contains_each({of_urls}, {{}})", "million_urls", 1.3),
            ("`bf_add_all`", f"pg_column_size(bf_add_all(bf_create({key_count}), {{}}))",
             "million", None)):
        array = f"ARRAY(SELECT k FROM {table})"
        bench.compare(f"{name}, an array of {key_count:,}",
                      f"SELECT {call.format(array)} IS NULL", "building the array",
                      f"SELECT {array} IS NULL", target=target, runs=9)


def measure_unions(bench: Bench) -> None:
    # The same bytes as a bytea are read whole by any function that looks at one of them.
    for name, capacity, parts in (("a quarter full", bench.row_count, 4),
                                  ("full", bench.row_count // 30, 30)):
        bench.execute(f"""
            SET client_min_messages = error;
            CREATE TABLE parts (f bloomfilter, bytes bytea);
            ALTER TABLE parts ALTER bytes SET STORAGE external;
            INSERT INTO parts SELECT f, f FROM (
                SELECT bf_agg(k, {capacity}, 0.01) AS f FROM ints GROUP BY k % {parts}) built""")
        bench.compare(f"`bf_union_agg` of {parts} stored filters, each {name}",
                      "SELECT bf_union_agg(f) IS NULL FROM parts", "reading them",
                      "SELECT sum(get_byte(bytes, 0)) FROM parts", target=1.5, runs=15)
        bench.execute("DROP TABLE parts")


def measure_whole_values(bench: Bench) -> None:
    for keys, copies in (bench.row_count, 1), (1000, 10000):
        bench.execute(f"""
            CREATE TABLE pairs (a bloomfilter, b bloomfilter, x bytea, y bytea, hex text);
            ALTER TABLE pairs ALTER x SET STORAGE external, ALTER y SET STORAGE external,
                ALTER hex SET STORAGE external;
            INSERT INTO pairs SELECT a, b, a, b, a::text FROM generate_series(1, {copies}), (
                SELECT bf_agg(k, {keys}) FILTER (WHERE k % 3 = 0) AS a,
                       bf_agg(k, {keys}) FILTER (WHERE k % 3 = 1) AS b
                FROM ints WHERE k <= {keys}) built""")
        copy, copy_both = ("copying it", "x || ''::bytea"), ("joining their bytes", "x || y")
        for call, (baseline_name, baseline) in (
                ("bf_add(a, 0)", copy), ("a | b", copy_both), ("a & b", copy_both),
                ("a = b", ("the same on `bytea`", "x = y")), ("bf_compact(a)", copy),
                ("bf_cardinality(a)", copy), ("bf_info(a)", copy), ("a::bytea", copy),
                ("x::bloomfilter", copy), ("a::text", ("the same on `bytea`", "x::text")),
                ("hex::bloomfilter", ("the same on `bytea`", "hex::bytea"))):
            # array_fill() stores its element, as a table would, so no work is left undone.
            query = "SELECT count(array_fill({}, '{{1}}')) FROM pairs"
            bench.compare(f"`{call}`, {copies:,} of {keys:,} keys",
                          query.format(call), baseline_name, query.format(baseline))
        bench.execute("DROP TABLE pairs")
    for call in "bf_create(k, 0.01)", "bf_size(k, 0.01)":
        bench.compare(f"`{call}` on every row", f"SELECT count({call}) FROM million",
                      "`ln(k)::text`", "SELECT count(ln(k)::text) FROM million", runs=3)


def measure_size_and_rate(bench: Bench) -> None:
    keys = bench.row_count // 10
    for rate in 0.03, 0.01, 1e-3, 1e-4, 1e-5, 1e-6:
        bench.execute(f"CREATE TABLE sized AS SELECT bf_agg(k, {keys}, {rate}) AS f FROM million")
        bench.report(f"Size at {rate:g}, {keys:,} keys",
                     bench.execute("SELECT octet_length(f::bytea) FROM sized") / 1e6,
                     "the classic optimum", keys * -math.log(rate) / math.log(2) ** 2 / 8e6,
                     unit="MB", target=1.1)
        if rate * bench.row_count >= 1000:
            positive_count = bench.execute(
                "SELECT count(*) FROM ints WHERE (SELECT f FROM sized) @> -k")
            bench.report(f"Measured rate at {rate:g}", 100 * positive_count / bench.row_count,
                         "declared", 100 * rate, unit="%", target=1)
        missing_count = bench.execute(
            "SELECT count(*) FROM million WHERE NOT (SELECT f FROM sized) @> k")
        if missing_count:
            raise AssertionError(f"{missing_count} false negatives at a rate of {rate}")
        bench.execute("DROP TABLE sized")


def run(bench: Bench) -> None:
    bench.ensure_table("ints")
    bench.ensure_table("urls")
    measure_probes(bench)
    measure_small_input(bench)
    measure_array_forms(bench)
    measure_unions(bench)
    measure_whole_values(bench)
    measure_size_and_rate(bench)
