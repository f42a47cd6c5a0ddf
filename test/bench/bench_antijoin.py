"""Unchanged queries with a filter index, against the same queries without it."""

from __future__ import annotations

from typing import Callable, Sequence

from harness import SHARED_KEYS, Bench

# The key columns of each case, as expressions of the number i.
KEYS = {
    "bigint": {"k": SHARED_KEYS["ints"]},
    "text": {"k": SHARED_KEYS["urls"]},
    "composite": {"tenant": "(i % 97)::int", "k": "'e' || i"},
}
DEFAULT_SETTINGS = "SET max_parallel_workers_per_gather = 2"
SERIAL = "SET max_parallel_workers_per_gather = 0"
WITHOUT_FILTER = "DISCARD PLANS; SET LOCAL bloomfilter.enable_index_filter = off; "

# The planner's own choice is not always its fastest plan.
BASELINE_SETTINGS = ["", "SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; "]


def select_key(case: str) -> str:
    return ", ".join(f"{expression} AS {name}" for name, expression in KEYS[case].items())


def join_condition(case: str) -> str:
    return " AND ".join(f"b.{name} = s.{name}" for name in KEYS[case])


def create_target(bench: Bench, case: str, columns: str, partition_count: int = 0,
                  has_btree: bool = True) -> None:
    """Keys are made from even numbers, so that absent ones can fall between them."""
    key = ", ".join(KEYS[case])
    bench.execute("DROP TABLE IF EXISTS big; SET maintenance_work_mem = '1GB'")
    if partition_count:
        bench.execute(f"CREATE TABLE big (part int, {columns}) PARTITION BY LIST (part)")
        for part in range(partition_count):
            bench.execute(f"CREATE UNLOGGED TABLE big_{part} PARTITION OF big"
                          f" FOR VALUES IN ({part})")
    else:
        bench.execute(f"CREATE UNLOGGED TABLE big ({columns})")
    part = f"(i / 2 - 1)::bigint * {partition_count} / {bench.row_count}, " * bool(partition_count)
    bench.execute(f"INSERT INTO big SELECT {part}{select_key(case)}"
                  f" FROM (SELECT generate_series(2, {2 * bench.row_count}, 2) AS i) numbers")
    if has_btree:
        bench.execute(f"CREATE INDEX ON big ({key})")
    bench.execute(f"CREATE INDEX ON big USING bloomfilter ({key}); RESET maintenance_work_mem")
    bench.execute("VACUUM (FREEZE, ANALYZE) big")


def create_batch(bench: Bench, case: str, percent_present: int, is_analyzed: bool = True) -> None:
    """A tenth as many keys, spread over the same range, in random order."""
    bench.execute(f"""
        DROP TABLE IF EXISTS batch;
        CREATE UNLOGGED TABLE batch AS SELECT {select_key(case)}
        FROM generate_series(1, {bench.row_count // 10}) n,
             LATERAL (SELECT n * 20 - (n % 100 >= {percent_present})::int AS i) number
        ORDER BY hashint4(n)""")
    bench.execute(f"VACUUM (FREEZE, ANALYZE {is_analyzed}) batch")


def compare_query(bench: Bench, name: str, query: str, *, target: float | None,
                  baseline_settings: Sequence[str] = BASELINE_SETTINGS,
                  headline: bool = False) -> None:
    """Times the query with the filter index, and its fastest plan without."""
    results = set()

    def run_with(settings: str) -> Callable[[], None]:
        def run_query() -> None:
            with bench.db.transaction():
                bench.execute(settings)
                results.add(bench.execute(query))
        return run_query

    baselines = [run_with(WITHOUT_FILTER + settings) for settings in baseline_settings]
    first_times = bench.measure_times(*baselines, runs=1)
    baseline = baselines[first_times.index(min(first_times))]
    bench.execute("DISCARD PLANS")
    is_near_baseline = target is not None and target > 1
    measured, = bench.measure_times(run_with(""), runs=1 if is_near_baseline else 7)
    times = bench.measure_times(run_with("DISCARD PLANS"), baseline, runs=2)
    if len(results) > 1:
        raise AssertionError(f"the filter index changes the result: {name}")
    bench.report(name, min(measured, times[0]), "best plan without the index",
                 min(*first_times, times[1]), target=target, headline=headline)


def make_anti_join(case: str) -> str:
    return ("SELECT count(*) FROM batch s"
            f" WHERE NOT EXISTS (SELECT FROM big b WHERE {join_condition(case)})")


def measure_low_match_rate(bench: Bench, case: str, columns: str) -> None:
    create_target(bench, case, columns)
    create_batch(bench, case, 1)
    compare_query(bench, f"`NOT EXISTS`, {case} key, 1% present", make_anti_join(case),
                  target=1 / 20, headline=case == "bigint")
    compare_query(bench, f"`LEFT JOIN ... IS NULL`, {case} key, 1% present",
                  f"SELECT count(*) FROM batch s LEFT JOIN big b ON {join_condition(case)}"
                  " WHERE b.k IS NULL", target=1 / 20)


def measure_match_rates(bench: Bench) -> None:
    query = make_anti_join("bigint")
    compare_query(bench, "`EXISTS`, 1% present", query.replace("NOT ", ""), target=None)
    bench.execute(SERIAL)
    compare_query(bench, "`NOT EXISTS`, 1% present, serial", query, target=1 / 20)
    bench.execute(DEFAULT_SETTINGS)
    create_batch(bench, "bigint", 10)
    compare_query(bench, "`NOT EXISTS`, 10% present", query, target=1 / 4)
    for percent in (50, 100):
        for is_analyzed in (True, False):
            create_batch(bench, "bigint", percent, is_analyzed)
            compare_query(bench, f"`NOT EXISTS`, {percent}% present"
                          + ("" if is_analyzed else ", no statistics"), query, target=1.1)
    compare_query(bench, "`NOT EXISTS`, 100% present, a key that cannot be sampled",
                  query.replace("= s.k", "= s.k + 0"), target=1.1)


def measure_unrelated_query(bench: Bench) -> None:
    query = "SELECT FROM big a JOIN big b ON b.k > a.k WHERE a.k BETWEEN 1 AND 40 LIMIT 1"

    def repeat_query(is_enabled: bool) -> str:
        return (f"SET LOCAL bloomfilter.enable_index_filter = {is_enabled};"
                f" DO $$ BEGIN FOR run IN 1..500 LOOP EXECUTE '{query}'; END LOOP; END $$")

    bench.compare("Planning and running a query that cannot use the index", repeat_query(True),
                  "the same with the setting off", repeat_query(False), target=1.03, runs=9)


def measure_partitions(bench: Bench) -> None:
    create_target(bench, "bigint", "k bigint", partition_count=24)
    create_batch(bench, "bigint", 1)
    compare_query(bench, "`NOT EXISTS`, 1% present, 24 partitions", make_anti_join("bigint"),
                  target=1 / 10, baseline_settings=[""])

    create_target(bench, "text", "k text", partition_count=200, has_btree=False)
    keys = [bench.execute(f"SELECT quote_literal(k) FROM big_{part} LIMIT 1")
            for part in range(7, 200, 40)]
    bench.execute("PREPARE find_key (text) AS SELECT count(*) FROM big WHERE k = $1;"
                  "PREPARE find_keys (text[]) AS SELECT count(*) FROM big WHERE k = ANY ($1)")
    compare_query(bench, "`k = $1`, 200 partitions, no B-tree", f"EXECUTE find_key({keys[0]})",
                  target=1 / 20, baseline_settings=[""], headline=True)
    compare_query(bench, "`k = ANY ($1)` of five, 200 partitions, no B-tree",
                  f"EXECUTE find_keys(ARRAY[{', '.join(keys)}])",
                  target=1 / 8, baseline_settings=[""])


def run(bench: Bench) -> None:
    bench.execute(DEFAULT_SETTINGS)
    measure_low_match_rate(bench, "bigint", "k bigint")
    measure_unrelated_query(bench)
    measure_match_rates(bench)
    measure_low_match_rate(bench, "text", "k text")
    measure_low_match_rate(bench, "composite", "tenant int, k text")
    measure_partitions(bench)
    bench.execute("DROP TABLE big, batch")
