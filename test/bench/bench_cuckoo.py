"""Cuckoo filters: each function against a baseline or its Bloom counterpart, and option costs."""

from __future__ import annotations

import math
from typing import Callable

from harness import Bench

SINGLE_CALLS = 200


def repeat_statement(bench: Bench, statement: str) -> Callable[[], None]:
    """Runs a statement once for each of many keys, which stand in for {}."""
    def workload() -> None:
        for key in range(SINGLE_CALLS):
            bench.execute(statement.format(key * 7919))
    return workload


def time_builds(bench: Bench) -> None:
    rows = bench.row_count
    count = "SELECT count(k) FROM ints"
    bench.compare("`cf_agg` with a capacity", f"SELECT cf_agg(k, {rows}) IS NULL FROM ints",
                  "`count`", count, target=1.3)
    bench.compare("`cf_agg` with no capacity", "SELECT cf_agg(k) IS NULL FROM ints",
                  "`count`", count, runs=3)
    bench.compare("`cf_agg` of 3 hot keys", "SELECT cf_agg(k % 3) IS NULL FROM ints",
                  "`count`", "SELECT count(k % 3) FROM ints", runs=3)
    groups = f"SELECT count(v) FROM (SELECT {{}}(k) AS v FROM few GROUP BY k % {rows // 100}) g"
    bench.compare("`cf_agg`, groups of 10", groups.format("cf_agg"),
                  "`array_agg`", groups.format("array_agg"), runs=3)
    memory = bench.measure_memory(f"SELECT cf_agg(k, {rows}) IS NULL FROM ints")
    bench.report("Memory of `cf_agg`", memory, "8 bytes per key", rows * 8 / 2**20, unit="MB")


def time_probes(bench: Bench) -> None:
    for table in ("large", "small"):
        one = f"SELECT {{}} @> {{{{}}}} FROM {table}"
        bench.compare(f"{SINGLE_CALLS} single probes, {table} filter",
                      repeat_statement(bench, one.format("cuckoo")),
                      "`bloomfilter`", repeat_statement(bench, one.format("bloom")), target=1.5)
        many = f"SELECT count(*) FROM {table}, few WHERE {{}}"
        bloom = many.format("bloom @> k")
        for probe in ("cuckoo @> k", "k <@ cuckoo"):
            bench.compare(f"`{probe}` for each row, {table} filter", many.format(probe),
                          "`bloomfilter`", bloom, target=1.5)
        bench.compare(f"`cf_count` for each row, {table} filter",
                      many.format("cf_count(cuckoo, k) > 0"), "`bloomfilter`", bloom)
        each = f"SELECT cardinality({{}}, ARRAY(SELECT k FROM few))) FROM {table}"
        bench.compare(f"`cf_contains_each`, {table} filter", each.format("cf_contains_each(cuckoo"),
                      "`bloomfilter`", each.format("bf_contains_each(bloom"), target=1.5)


def time_modifications(bench: Bench) -> None:
    keys = "ARRAY(SELECT k FROM few)"
    for name, table, calls in (("a small", "small", SINGLE_CALLS), ("a large", "large", 1)):
        each = f"SELECT sum(length({{}}::bytea)) FROM {table}, generate_series(1, {calls}) k"
        for call in ("cf_add", "cf_remove"):
            bench.compare(f"`{call}`, {name} filter", each.format(f"{call}(cuckoo, k)"),
                          "`bf_add`", each.format("bf_add(bloom, k)"))
        info = f"SELECT {{}} FROM {table}"
        bench.compare(f"`cf_info`, {name} filter", info.format("cf_info(cuckoo)"),
                      "`bf_info`", info.format("bf_info(bloom)"))
    batch = "SELECT length({}::bytea) FROM large"
    bench.compare("`cf_add_all` to an empty filter",
                  batch.format(f"cf_add_all(cf_create({bench.row_count // 10}), {keys})"),
                  "`bf_add_all`",
                  batch.format(f"bf_add_all(bf_create({bench.row_count // 10}), {keys})"), runs=3)
    bloom = batch.format(f"bf_add_all(bloom, {keys})")
    removed = f"cf_remove_all(cuckoo, {keys})"
    bench.compare("`cf_remove_all`", batch.format(removed), "`bf_add_all`", bloom, runs=3)
    bench.compare("`cf_remove_all`, and `cf_add_all` back to full",
                  batch.format(f"cf_add_all({removed}, {keys})"), "`bf_add_all`", bloom, runs=3)


def measure_load_factor(bench: Bench, filter_query: str) -> float:
    """The percentage of slots in use, in a filter that must be a single table."""
    layers, copies, header_hex = bench.execute(
        "SELECT (layers, cardinality, encode(substr(f::bytea, 1, 48), 'hex')) "
        f"FROM ({filter_query}) built (f), cf_info(f)")
    header = bytes.fromhex(header_hex)
    slots = 2 * header[26] * int.from_bytes(header[44:48], "little")
    return 100 * int(copies) / slots if int(layers) == 1 else 0


def measure_sizes(bench: Bench) -> None:
    rows = bench.row_count
    steps = f"cf_create({rows})"
    for part in range(4):
        steps = f"cf_add_all({steps}, ARRAY(SELECT k FROM ints WHERE k % 4 = {part}))"
    for name, query in (("`cf_agg`", "SELECT cuckoo FROM large"), ("batches", f"SELECT {steps}")):
        bench.report(f"Load before the first growth, by {name}", measure_load_factor(bench, query),
                     "all slots", 100, unit="%", target=0.94, at_least=True)
    for rate in (1e-2, 1e-3, 1e-4, 1e-6, 1e-9):
        size = bench.execute(f"SELECT (cf_info(cf_agg(k, {rows}, {rate}))).bytes FROM ints")
        bench.report(f"Size at a rate of {rate:g}", size * 8 / rows, "classic Bloom optimum",
                     -math.log(rate) / math.log(2) ** 2, unit="bits per key",
                     target=1 if rate <= 1e-4 else None)


def measure_options(bench: Bench) -> None:
    keys = bench.row_count // 10

    def measure_bits_per_key(setting: str) -> float:
        built = f"cf_add_all(cf_create({keys}, {setting}), ARRAY(SELECT k FROM few))"
        return float(bench.execute(f"SELECT (cf_info({built})).bytes")) * 8 / keys

    for setting in ("bucket_size => 1", "bucket_size => 2", "bucket_size => 3", "bucket_size => 8",
                    "max_iterations => 1", "max_iterations => 20"):
        bench.report(f"Size with `{setting}`", measure_bits_per_key(setting),
                     "the defaults", measure_bits_per_key("0.01"), unit="bits per key")

    def build_grown_filter(expansion: int) -> str:
        grown = f"cf_create({keys // 16}, expansion => {expansion})"
        for part in range(32):
            grown = f"cf_add_all({grown}, ARRAY(SELECT k FROM few WHERE k % 32 = {part}))"
        bench.execute(f"CREATE TABLE grown_{expansion} AS SELECT {grown} AS f")
        return f"SELECT count(*) FROM grown_{expansion}, few WHERE f @> k"

    bench.compare("Probes at 16 times the capacity, `expansion => 1`", build_grown_filter(1),
                  "the default", build_grown_filter(2), runs=3)


def time_named_filters(bench: Bench) -> None:
    for prefix in ("cf", "bf"):
        bench.execute(f"SELECT {prefix}_reserve('{prefix}', {bench.row_count // 10})")

    def compare_with_bloom(call: str, bloom_call: str, statement: str,
                           before: str | None = None) -> None:
        bench.compare(f"`cf_{call}`", statement.format(f"cf_{call}", "cf"),
                      f"`bf_{bloom_call}`", statement.format(f"bf_{bloom_call}", "bf"),
                      runs=3, before=before)

    batch = "SELECT cardinality({}('{}', ARRAY(SELECT k FROM few)))"
    fill = "TRUNCATE cf, bf; " + batch.format("cf_insert_each", "cf")
    some = f"SELECT count({{}}('{{}}', k)) FROM generate_series(1, {bench.row_count // 1000}) k"
    compare_with_bloom("insert", "insert", some, "TRUNCATE cf, bf")
    compare_with_bloom("delete", "insert", some, fill)
    compare_with_bloom("insert_each", "insert_each", batch, "TRUNCATE cf, bf")
    compare_with_bloom("delete_each", "insert_each", batch, fill)
    bench.execute(fill + "; " + batch.format("bf_insert_each", "bf"))
    compare_with_bloom("exists", "exists", "SELECT count({}('{}', k)) FROM few")
    compare_with_bloom("exists_each", "exists_each", batch)
    compare_with_bloom("stats", "stats", "SELECT {}('{}')")


def run(bench: Bench) -> None:
    bench.ensure_table("ints")
    bench.execute("CREATE UNLOGGED TABLE few AS "
                  f"SELECT k FROM ints WHERE k <= {bench.row_count // 10}")
    for table, keys in (("large", bench.row_count), ("small", 1000)):
        bench.execute(f"CREATE UNLOGGED TABLE {table} AS SELECT cf_agg(k, {keys}) AS cuckoo, "
                      f"bf_agg(k, {keys}) AS bloom FROM ints WHERE k <= {keys}")
    bench.execute("VACUUM (FREEZE, ANALYZE) few, large, small")
    for part in (time_builds, time_probes, time_modifications, measure_sizes, measure_options,
                 time_named_filters):
        part(bench)
