"""Time and memory at ten times the base size, against ten times those at the base size."""

import time

from harness import Bench

KEYS = "(SELECT generate_series(1, {n}::bigint) AS k) keys"

# A name, the share of Bench.row_count that is its base size, its setup, and the job.
JOBS = [
    ("`bf_agg` with a capacity", 1, "", f"SELECT bf_agg(k, {{n}}) IS NULL FROM {KEYS}"),
    ("`bf_agg` with no capacity", 1, "", f"SELECT bf_agg(k) IS NULL FROM {KEYS}"),
    ("`cf_agg`", 1, "", f"SELECT cf_agg(k, {{n}}) IS NULL FROM {KEYS}"),
    ("`bf_contains_each`", 0.1, f"CREATE TABLE f{{n}} AS SELECT bf_agg(k, {{n}}) FROM {KEYS}",
     f"SELECT bf_contains_each((TABLE f{{n}}), ARRAY(SELECT k FROM {KEYS})) IS NULL"),
    ("`bf_insert_each`", 0.1, "SELECT bf_reserve('named{n}', {n})",
     f"TRUNCATE named{{n}}; SELECT bf_insert_each('named{{n}}', ARRAY(SELECT k FROM {KEYS})) "
     "IS NULL"),
]


def measure_job(bench: Bench, job: str) -> tuple[float, float]:
    start = time.perf_counter()
    memory = bench.measure_memory(job)
    return (time.perf_counter() - start) * 1000, memory


def run(bench: Bench) -> None:
    for name, share, setup, job in JOBS:
        base_size = round(bench.row_count * share)
        sizes = base_size, 10 * base_size
        for size in sizes if setup else ():
            bench.execute(setup.format(n=size))
        rounds = [[measure_job(bench, job.format(n=size)) for size in sizes] for _ in range(2)]
        small, large = map(min, zip(*rounds))
        for index, (metric, unit) in enumerate([("time", "ms"), ("memory", "MB")]):
            bench.report(f"{name}, {sizes[1]:,} keys, {metric}", large[index],
                         f"ten times that of {base_size:,}", 10 * small[index], unit=unit,
                         target=1.25)
