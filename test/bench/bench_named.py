"""Named filters, against a table with a primary key on the same URLs.

With BILLION=1 in the environment, it fills one filter with a billion keys instead.
"""

from __future__ import annotations

import os
import time

from harness import SHARED_KEYS, Bench

TABLE = "a primary key"
ON_CONFLICT = "`INSERT ... ON CONFLICT`"
URL = SHARED_KEYS["urls"]
NEW_NUMBER = "\\set n random(1000000000, 9000000000000)\n"

# The URL with pgbench's number :n, computed by the server for both sides alike.
PGBENCH_URL = "'https://example.com/' || left(md5(:n::text), 18) || '/item/' || :n"

# The label of each filter's rows, and its capacity at full scale.
FILTERS = {"default size": 1_000_000, "10 million": 10_000_000}


def get_total_size(bench: Bench, name: str = "seen") -> int:
    return int(bench.execute(f"SELECT pg_total_relation_size('{name}')"))


def reserve_filter(bench: Bench, capacity: int, arguments: str = "") -> None:
    bench.execute(f"DROP TABLE IF EXISTS seen; SELECT bf_reserve('seen', {capacity}{arguments})")


def insert_integers(bench: Bench, first: int, count: int) -> None:
    bench.execute("SELECT cardinality(bf_insert_each('seen', "
                  f"ARRAY(SELECT generate_series({first}, {first + count - 1}))))")


def commit_each(bench: Bench, statement: str, first: int, count: int) -> None:
    """Runs the statement for `count` values of i, each in its own transaction."""
    bench.execute(f"DO $$ BEGIN FOR i IN {first}..{first + count - 1} LOOP "
                  f"{statement}; COMMIT; END LOOP; END $$")


def compare_rates(bench: Bench, name: str, scripts: tuple[str, str], clients: int,
                  target: float) -> None:
    runs = [[bench.run_pgbench(script, clients=clients, seconds=1) for script in scripts]
            for _ in range(2)]
    bench.report(name, max(run[0] for run in runs), TABLE, max(run[1] for run in runs),
                 unit="transactions/s", target=target, at_least=True)


def measure_batches(bench: Bench, label: str, key_count: int) -> None:
    """Leaves the keys of `batch` in both the filter and the table."""
    loop = ("DO $$ DECLARE b text[]; BEGIN FOR b IN TABLE thousands LOOP {}; COMMIT; END LOOP; "
            "END $$")
    cases = [
        ("batches of 1,000", key_count / 5, 1.5, loop.format("PERFORM bf_insert_each('seen', b)"),
         loop.format("INSERT INTO keyed SELECT unnest(b) ON CONFLICT DO NOTHING")),
        (f"{key_count:,} keys", key_count, 10,
         "SELECT cardinality(bf_insert_each('seen', ARRAY(TABLE batch)))",
         "INSERT INTO keyed TABLE batch ON CONFLICT DO NOTHING"),
    ]
    for name, count, target, statement, baseline in cases:
        [baseline_ms] = bench.measure_times(baseline, before="TRUNCATE keyed", runs=1)
        [measured_ms] = bench.measure_times(statement, before="TRUNCATE seen", runs=2)
        bench.report(f"`bf_insert_each`, {name}, {label}", count / measured_ms, ON_CONFLICT,
                     count / baseline_ms, unit="keys/ms", target=target, at_least=True)
    bench.execute("VACUUM ANALYZE keyed, seen")


def measure_scans(bench: Bench) -> None:
    bench.compare("`bf_exists` on each row of a scan",
                  "SELECT count(*) FROM batch WHERE bf_exists('seen', k)",
                  "a trivial test", "SELECT count(*) FROM batch WHERE k <> ''", target=3, runs=3)
    bench.compare("`bf_exists_each`, one array",
                  "SELECT cardinality(bf_exists_each('seen', ARRAY(TABLE batch)))",
                  "building the array", "SELECT cardinality(ARRAY(TABLE batch))", runs=3)


def measure_transactions(bench: Bench, label: str, key_count: int) -> None:
    """A deadlock fails the run, since a pgbench client aborts or counts a failure."""
    known_number = f"\\set n random(1, {key_count})\n"
    insert = (f"{NEW_NUMBER}SELECT bf_insert('seen', {PGBENCH_URL});\n",
              f"{NEW_NUMBER}INSERT INTO keyed VALUES ({PGBENCH_URL}) ON CONFLICT DO NOTHING;\n")
    fifty_keys = (f"SELECT u FROM unnest(ARRAY(SELECT {URL} "
                  "FROM generate_series(:n::bigint, :n::bigint + 49) i)) u")
    compare_rates(bench, f"One `bf_exists`, {label}", (
        f"{known_number}SELECT bf_exists('seen', {PGBENCH_URL})",
        f"{known_number}SELECT EXISTS (SELECT FROM keyed WHERE k = {PGBENCH_URL})"), 1, 0.9)
    compare_rates(bench, f"One `bf_insert`, {label}", insert, 1, 0.9)

    deadlocks = "SELECT sum(deadlocks) FROM pg_stat_database"
    old_deadlock_count = bench.execute(deadlocks)
    compare_rates(bench, f"`bf_insert` on 50 rows, 16 clients, {label}", (
        f"{NEW_NUMBER}{fifty_keys} WHERE bf_insert('seen', u)",
        f"{NEW_NUMBER}INSERT INTO keyed {fifty_keys} ON CONFLICT DO NOTHING RETURNING k"), 16, 0.7)
    compare_rates(bench, f"20 `bf_insert` calls in a transaction, 16 clients, {label}",
                  (f"BEGIN;\n{insert[0] * 20}COMMIT;", f"BEGIN;\n{insert[1] * 20}COMMIT;"), 16, 0.7)
    assert bench.execute(deadlocks) == old_deadlock_count


def measure_growth(bench: Bench, label: str, capacity: int) -> None:
    key_count = bench.scale_count(200_000)
    reserve_filter(bench, capacity)
    insert_integers(bench, 1, bench.scale_count(500_000))

    old_size = get_total_size(bench)
    bench.execute(f"SELECT count(bf_insert_each('seen', ARRAY(SELECT generate_series(-i - 9, -i))))"
                  f" FROM generate_series(1, {key_count}, 10) i")
    bench.report(f"Growth within one transaction, {label}",
                 (get_total_size(bench) - old_size) / key_count, "the limit", 150,
                 unit="bytes/key", target=1)

    bench.execute("VACUUM FULL seen")
    old_size = get_total_size(bench)
    with bench.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        commit_each(bench, "PERFORM bf_insert('seen', i)", capacity, key_count)
    bench.report(f"Growth beside a long snapshot, {label}",
                 (get_total_size(bench) - old_size) / key_count, "the limit", 150,
                 unit="bytes/key", target=1)


def measure_space(bench: Bench) -> None:
    capacity = bench.scale_count(1_000_000)
    reserve_filter(bench, capacity)
    insert_integers(bench, 1, capacity)
    bench.report("Space, filled by one batch", get_total_size(bench) * 8 / capacity, "the limit",
                 16, unit="bits/key", target=1)

    bench.execute("TRUNCATE seen")
    start_lsn = bench.execute("SELECT pg_current_wal_insert_lsn()")
    commit_each(bench, "PERFORM bf_insert('seen', i)", 1, capacity)
    wal_bytes = float(bench.execute(f"SELECT pg_current_wal_insert_lsn() - '{start_lsn}'"))
    bench.execute("VACUUM seen")
    bench.report("Space after a vacuum, filled a key at a time",
                 get_total_size(bench) * 8 / capacity, "the limit", 22, unit="bits/key", target=1)
    start_lsn = bench.execute("SELECT pg_current_wal_insert_lsn()")
    commit_each(bench, f"INSERT INTO keyed VALUES ({URL})", -capacity, capacity // 10)
    table_bytes = float(bench.execute(f"SELECT pg_current_wal_insert_lsn() - '{start_lsn}'"))
    bench.report("WAL for one `bf_insert`", wal_bytes / capacity, TABLE,
                 table_bytes / (capacity // 10), unit="bytes")


def measure_large_filter(bench: Bench) -> None:
    """Ten million keys are enough to give each shard its full-sized bit array."""
    probe_count = bench.scale_count(1_000_000)
    reserve_filter(bench, bench.scale_count(300_000_000))
    insert_integers(bench, 1, bench.row_count)
    [milliseconds] = bench.measure_times(
        f"SELECT count(*) FROM generate_series(1, {probe_count}) i WHERE bf_exists('seen', -i)",
        runs=2)
    bench.report("A probe in a scan, filter reserved for 300 million keys",
                 milliseconds * 1000 / probe_count, "the limit", 2, unit="µs", target=1)


def measure_window(bench: Bench) -> None:
    """Inserts a key at a time for ten ttls."""
    def insert_for_seconds(seconds: float) -> int:
        bench.execute(f"""DO $$ DECLARE deadline timestamptz := clock_timestamp() + '{seconds} s';
            BEGIN WHILE clock_timestamp() < deadline LOOP
                PERFORM bf_insert('seen', 'https://example.com/' || nextval('numbers')); COMMIT;
            END LOOP; END $$""")
        return int(bench.execute("SELECT currval('numbers')"))

    bench.execute("CREATE SEQUENCE numbers")
    reserve_filter(bench, 1_000_000)
    plain_count = insert_for_seconds(2)
    reserve_filter(bench, plain_count // 4, ", ttl => '0.5 s'")
    insert_for_seconds(2.5)
    middle_size = get_total_size(bench)
    window_count = insert_for_seconds(2.5) - plain_count
    bench.report("`bf_insert` into a sliding window, over ten `ttl`s", window_count / 5,
                 "a plain named filter", plain_count / 2, unit="calls/s", target=0.7, at_least=True)
    bench.report("Size of a sliding window after ten `ttl`s", get_total_size(bench) / 1024,
                 "after five", middle_size / 1024, unit="kB", target=1.1)


def measure_billion_keys(bench: Bench) -> None:
    total, batch = bench.scale_count(10**9), bench.scale_count(50_000_000)
    add = "SELECT cardinality(bf_insert_each('{}', ARRAY(SELECT generate_series({}, {}))))"
    bench.execute(f"SELECT bf_reserve('large', {total}), bf_reserve('small', 1e6)")
    bench.execute(add.format("small", 1, 1_000_000))
    start = time.perf_counter()
    peaks = [bench.measure_memory(add.format("large", first, first + batch - 1))
             for first in range(1, total, batch)]
    bench.report(f"Adding {total:,} keys, {batch:,} at a time", time.perf_counter() - start,
                 "one second", 1, unit="s")
    bench.report("Memory for the last batch", peaks[-1], "the first", peaks[0], unit="MB")
    bits = "SELECT pg_total_relation_size('large') * 8.0"
    bench.report("Space on disk", float(bench.execute(bits)) / total, "the limit", 16,
                 unit="bits/key")
    bench.execute("VACUUM FULL large")
    bench.report("Space after `VACUUM FULL`", float(bench.execute(bits)) / total, "the limit", 16,
                 unit="bits/key", target=1)
    bench.execute("VACUUM large, small")

    share = "SELECT 100 * avg(bf_exists('large', {})::int) FROM generate_series(1, 1000000) i"
    bench.report("False positives", float(bench.execute(share.format("-i"))), "declared", 1,
                 unit="%", target=1)
    found = share.format(f"1 + i::bigint * 7919 % {total}")
    bench.report("Added keys found", float(bench.execute(found)), "all", 100, unit="%", target=1,
                 at_least=True)
    bench.report("Memory for a scan", bench.measure_memory(found), "`maintenance_work_mem`", 64,
                 unit="MB")
    probe = "\\set i random(1, 2000000000)\nSELECT bf_exists('{}', :i::int)"
    runs = [[1e6 / bench.run_pgbench(probe.format(name), seconds=2) for name in ("large", "small")]
            for _ in range(5)]
    bench.report("One `bf_exists`", min(run[0] for run in runs), "at a million keys",
                 min(run[1] for run in runs), unit="µs", target=1.5)


def run(bench: Bench) -> None:
    if os.environ.get("BILLION"):
        measure_billion_keys(bench)
        return
    key_count = bench.scale_count(1_000_000)
    bench.execute("CREATE TABLE keyed (k text PRIMARY KEY)")
    bench.execute(f"CREATE UNLOGGED TABLE batch AS SELECT {URL} AS k "
                  f"FROM generate_series(1, {key_count}) i")
    bench.execute("CREATE UNLOGGED TABLE thousands AS SELECT array_agg(k) AS keys FROM (SELECT k, "
                  f"row_number() OVER () - 1 AS n FROM batch LIMIT {key_count // 5}) s "
                  "GROUP BY n / 1000")
    bench.execute("VACUUM ANALYZE batch")
    for label, capacity in FILTERS.items():
        reserve_filter(bench, bench.scale_count(capacity))
        measure_batches(bench, label, key_count)
        if capacity == max(FILTERS.values()):
            measure_scans(bench)
        measure_transactions(bench, label, key_count)
        measure_growth(bench, label, bench.scale_count(capacity))
    measure_space(bench)
    measure_large_filter(bench)
    measure_window(bench)
