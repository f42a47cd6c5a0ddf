"""Building filters with bf_agg, against a count of the same column."""

from harness import Bench

KEY_TYPES = {
    "`numeric`": "(k * 1.25)::numeric(12, 2)",
    "`timestamptz`": "timestamptz '2020-01-01' + k * interval '1.7 s'",
}

# Key types that have no target of their own, on a tenth of the rows.
OTHER_KEY_TYPES = {
    "`integer`, clustered": "(k / 100 * 4096 + k % 100)::int",
    "short text": "to_hex(k)",
    "text of 500 bytes": "repeat(md5(k::text), 16)",
    "`double precision`": "sqrt(k)",
    "`inet`": "'0.0.0.0'::inet + k",
    "`interval`": "k * interval '1 minute'",
    "`int8range`": "int8range(k, k + 7)",
    "`bigint[]`": "ARRAY[k, k % 7, 3]",
    "`jsonb`": "jsonb_build_object('id', k, 'kind', 'user')",
}


def compare_with_count(bench: Bench, name: str, table: str, arguments: str, key: str = "k",
                       target: float | None = None, headline: bool = False) -> None:
    bench.compare(name, f"SELECT bf_agg({key}{arguments}) IS NULL FROM {table}",
                  "`count`", f"SELECT count({key}) FROM {table}", target=target, headline=headline)


def measure_key_types(bench: Bench) -> None:
    row_count = bench.row_count
    options = f", {row_count}, 0.01"
    for name, table, target in ("`bigint`", "ints", 0.6), ("URLs", "urls", 0.8):
        compare_with_count(bench, f"`bf_agg`, {name}", bench.ensure_table(table), options,
                           target=target, headline=True)
    compare_with_count(bench, "`bf_agg`, `uuid`", bench.ensure_table("uuids"), options, target=1)
    compare_with_count(bench, "`bf_agg`, a two-field row", "ints", options, key="(k % 1000, k)",
                       target=1)
    compare_with_count(bench, "`bf_agg` with `WHERE`", "ints WHERE k > 5", options, target=1)
    for key_types, key_count, type_target in ((KEY_TYPES, row_count, 3),
                                              (OTHER_KEY_TYPES, row_count // 10, None)):
        for name, key in key_types.items():
            bench.execute(
                f"CREATE UNLOGGED TABLE typed AS SELECT {key} AS k FROM ints LIMIT {key_count}")
            bench.execute("VACUUM (FREEZE, ANALYZE) typed")
            compare_with_count(bench, f"`bf_agg`, {name}", "typed", f", {key_count}, 0.01",
                               target=type_target)
            bench.execute("DROP TABLE typed")
    compare_with_count(bench, "`bf_agg` at a rate of 1e-6", "ints", f", {row_count}, 1e-6")
    compare_with_count(bench, "`bf_agg` at 100 times its capacity", "ints",
                       f", {row_count // 100}")


def measure_no_capacity(bench: Bench) -> None:
    compare_with_count(bench, "`bf_agg` with no capacity", "ints", "", target=1.6, headline=True)
    for key_count in bench.row_count // 10, 1000:
        compare_with_count(bench, f"the same, {key_count:,} distinct keys", "ints", "",
                           key=f"k % {key_count}")
    scan_memory = bench.measure_memory("SELECT count(k) FROM ints")
    for key_count in bench.row_count, bench.row_count // 5:
        memory = bench.measure_memory(f"SELECT bf_agg(k % {key_count}) IS NULL FROM ints")
        bench.report(f"Memory with no capacity, {key_count:,} distinct keys", memory - scan_memory,
                     "16 bytes per key", key_count * 16 / 2**20, unit="MB", target=1.1)


def measure_parallel(bench: Bench) -> None:
    bench.execute("SET max_parallel_workers_per_gather = 1")
    compare_with_count(bench, "`bf_agg`, on two cores", "ints", f", {bench.row_count}, 0.01",
                       target=0.8)
    compare_with_count(bench, "`bf_agg` with no capacity, on two cores", "ints", "")
    bench.execute("SET max_parallel_workers_per_gather = 0")


def measure_small_groups(bench: Bench) -> None:
    groups = bench.ensure_table("tens", f"SELECT k % {bench.row_count // 10} AS g, k FROM ints")
    grouped = f"SELECT count(v) FROM (SELECT {{}}(k) AS v FROM {groups} GROUP BY g) grouped"
    bench.compare("`GROUP BY`, groups of ten keys", grouped.format("bf_agg"),
                  "`array_agg`", grouped.format("array_agg"), target=1.3, runs=3)
    bench.report("Memory of that, hashed",
                 bench.measure_memory("SET enable_sort = off", grouped.format("bf_agg")),
                 "the limit", 200, unit="MB", target=1)


def measure_small_input(bench: Bench) -> None:
    bench.ensure_table("thousand", "SELECT k FROM ints LIMIT 1000")
    count_latency, *latencies = (
        1e6 / bench.run_pgbench(f"SELECT {call} IS NULL FROM thousand", seconds=1)
        for call in ("count(k)", "bf_agg(k)", "bf_agg(k, 1000)"))
    for arguments, latency in zip(("k", "k, 1000"), latencies):
        bench.report(f"`bf_agg({arguments})`, 1,000 rows, prepared", latency, "`count`",
                     count_latency, unit="µs")


def run(bench: Bench) -> None:
    bench.ensure_table("ints")
    measure_key_types(bench)
    measure_no_capacity(bench)
    measure_parallel(bench)
    measure_small_groups(bench)
    measure_small_input(bench)
