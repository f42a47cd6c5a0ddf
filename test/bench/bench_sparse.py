"""Filters with no capacity, and compacted ones: size, build, probe, union and single adds."""

from __future__ import annotations

from harness import Bench

DAY_COUNT = 30
WINDOW_ROW_COUNT = 20_000


def select_keys(count: int) -> str:
    return f"(SELECT generate_series(1, {count}::bigint) AS k) keys"


def store_filter(bench: Bench, table: str, query: str) -> None:
    bench.execute(f"CREATE UNLOGGED TABLE {table} (f) AS {query}")


def report_bits_per_key(bench: Bench, name: str, expression: str, count: int, limit: float) -> None:
    size = bench.execute(f"SELECT pg_column_size({expression}) FROM {select_keys(count)}")
    bench.report(f"{name}, {count:,} keys", 8 * size / count, "the limit", limit,
                 unit="bits per key", target=1)


def measure_sizes(bench: Bench) -> None:
    for count, limit in ((1_000, 34), (100_000, 26), (1_000_000, 21), (10_000_000, 18)):
        if count <= max(bench.row_count, 100_000):
            report_bits_per_key(bench, "No capacity, 1%", "bf_agg(k)", count, limit)
    for rate, limit in ((0.01, 7.6), (0.001, 11.6)):
        for count in sorted({100_000, max(100_000, bench.row_count // 10)}):
            report_bits_per_key(bench, f"Compacted, {100 * rate:g}%",
                                f"bf_compact(bf_agg(k, NULL, {rate}))", count, limit)


def measure_builds(bench: Bench) -> None:
    name = f"`bf_agg(key)` of {bench.row_count:,} keys"
    build = "SELECT bf_agg(k) IS NULL FROM ints"
    parallel_build = f"SET LOCAL max_parallel_workers_per_gather = 1; {build}"
    serial_ms, count_ms, parallel_ms = bench.measure_times(
        build, "SELECT count(k) FROM ints", parallel_build)
    bench.report(name, serial_ms, "`count(key)`", count_ms, target=1)
    bench.report(f"{name}, memory", bench.measure_memory(build) * 2**20 / bench.row_count,
                 "the limit", 16, unit="bytes per key", target=1)
    bench.report(f"{name}, serial", serial_ms, "on two cores", parallel_ms, target=1.4,
                 at_least=True)


def measure_scans(bench: Bench) -> None:
    for kind in ("sparse", "static"):
        bench.compare(f"A probe of a {kind} filter on every row",
                      f"SELECT count(*) FROM ints WHERE (TABLE {kind}) @> k",
                      "a trivial test", "SELECT count(*) FROM ints WHERE k > 0", target=1.2, runs=3)


def measure_single_probes(bench: Bench) -> None:
    bench.execute(f"""
        CREATE UNLOGGED TABLE stored (id int PRIMARY KEY, f bloomfilter);
        INSERT INTO stored SELECT generate_series(10, 10000);
        INSERT INTO stored SELECT 0, bf_agg(k) FROM {select_keys(1000)};
        INSERT INTO stored SELECT 1, f FROM sparse UNION ALL SELECT 2, f FROM static""")
    bench.execute("VACUUM ANALYZE stored")
    for row_id, kind in enumerate(("sparse", "sparse", "static")):
        size = bench.execute(f"SELECT pg_column_size(f) FROM stored WHERE id = {row_id}")
        scripts = [f"\\set k random(1, {bench.row_count})\n"
                   f"SELECT {output} FROM stored WHERE id = {row_id}"
                   for output in ("f @> :k::bigint", "id > :k::bigint")]
        rounds = [[bench.run_pgbench(script, seconds=1) for script in scripts] for _ in range(2)]
        probe_rate, lookup_rate = map(max, zip(*rounds))
        bench.report(f"One prepared probe of a stored {kind} filter of {size / 1000:,.0f} kB",
                     1e6 / probe_rate, "primary-key lookup", 1e6 / lookup_rate, unit="µs",
                     target=1.5)


def measure_union(bench: Bench) -> None:
    day_size = bench.row_count // 10
    bench.execute(f"CREATE UNLOGGED TABLE day_keys AS SELECT k FROM {select_keys(day_size)}")
    bench.execute("VACUUM (FREEZE, ANALYZE) day_keys")
    store_filter(bench, "days", f"SELECT (SELECT bf_agg(k + day * {day_size}) FROM day_keys)"
                                f" FROM generate_series(1, {DAY_COUNT}) day")
    month = bench.ensure_table("month_keys", f"SELECT k FROM {select_keys(DAY_COUNT * day_size)}")
    bench.compare(f"`bf_union_agg` of {DAY_COUNT} filters of {day_size:,} keys",
                  "SELECT bf_union_agg(f) IS NULL FROM days", "`bf_agg` of their rows",
                  f"SELECT bf_agg(k) IS NULL FROM {month}", target=0.3, runs=3)
    bench.execute(f"DROP TABLE {month}")


def measure_changes(bench: Bench) -> None:
    bench.execute("CREATE UNLOGGED TABLE copies (f bloomfilter)")
    bench.compare(f"`bf_add` of one key to {bench.row_count:,}, stored",
                  "INSERT INTO copies SELECT bf_add(f, 0) FROM sparse", "copying the value",
                  "INSERT INTO copies TABLE sparse", target=2, before="TRUNCATE copies")
    (compact_ms,) = bench.measure_times("SELECT bf_compact(f) IS NULL FROM sparse", runs=2)
    bench.report(f"`bf_compact` of {bench.row_count:,} keys", 1e6 * compact_ms / bench.row_count,
                 "the limit", 150, unit="ns per key", target=1)


def measure_window(bench: Bench) -> None:
    large_ms, small_ms = bench.measure_times(*(
        f"SELECT count(*) FROM (SELECT k, bf_agg(k) OVER (ORDER BY k) AS f"
        f" FROM {select_keys(count)}) running WHERE f @> k"
        for count in (10 * WINDOW_ROW_COUNT, WINDOW_ROW_COUNT)), runs=3)
    bench.report(f"`bf_agg(k) OVER (ORDER BY k)`, probed on each of {10 * WINDOW_ROW_COUNT:,} rows",
                 large_ms, f"ten times that of {WINDOW_ROW_COUNT:,}", 10 * small_ms, target=1.5)


def run(bench: Bench) -> None:
    bench.ensure_table("ints")
    store_filter(bench, "sparse", "SELECT bf_agg(2 * k) FROM ints")
    store_filter(bench, "static", "SELECT bf_compact(f) FROM sparse")
    measure_sizes(bench)
    measure_builds(bench)
    measure_scans(bench)
    measure_single_probes(bench)
    measure_union(bench)
    measure_changes(bench)
    measure_window(bench)
