"""The foreign formats against a trivial test, and Guava's also against Guava in its own JVM."""

from __future__ import annotations

import math
import random
import shutil
import struct
import subprocess
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from harness import REPO, Bench

GUAVA_JAR = Path("/usr/share/java/guava.jar")

# The funnel, its table, a key that is not in that table, and a trivial test.
KEY_TYPES = [
    ("long", "ints", "-k", "k <> 0"),
    ("string", "urls", "k || '?'", "k <> ''"),
]


def generate_redis_dump(capacities: list[int]) -> bytes:
    """A full filter at 1% with these layers. Half of its bits are set, so every key is absent."""
    descriptors, bit_arrays = b"", b""
    for index, capacity in enumerate(capacities):
        rate = 0.01 / 2 ** (index + 1)
        bits_per_key = -math.log(rate) / math.log(2) ** 2
        byte_count = math.ceil(capacity * bits_per_key / 64) * 8
        descriptors += struct.pack("<QQQddIQB", byte_count, byte_count * 8, capacity, rate,
                                   bits_per_key, math.ceil(-math.log2(rate)), capacity, 0)
        bit_arrays += random.Random(index).randbytes(byte_count)
    return struct.pack("<QIII", sum(capacities), len(capacities), 5, 2) + descriptors + bit_arrays


@contextmanager
def start_guava(bench: Bench, funnel: str, table: str) -> Iterator[Callable[[str], float]]:
    """Loads the table's keys, and yields a function that runs a command of GuavaBench."""
    with subprocess.Popen(
            ["java", "-Xmx4g", "-XX:+UseSerialGC", "-cp", str(GUAVA_JAR),
             "test/bench/GuavaBench.java", funnel, str(bench.row_count)],
            cwd=REPO, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:

        def run_command(lines: str) -> float:
            assert java.stdin and java.stdout
            print(lines, file=java.stdin, flush=True)
            return float(java.stdout.readline())

        keys = bench.execute(f"SELECT string_agg(k::text, chr(10)) FROM {table}")
        assert run_command(f"{keys}\npresent") == bench.row_count
        yield run_command


def store_filter(bench: Bench, name: str, query: str, *parameters: bytes) -> str:
    """Returns a scalar subquery for the stored filter."""
    bench.db.execute(f"INSERT INTO filters VALUES ('{name}', ({query}))", parameters)
    return f"(SELECT f FROM filters WHERE name = '{name}')"


def compare_key_type(bench: Bench, funnel: str, table: str, absent_key: str, trivial: str) -> None:
    bench.ensure_table(table)
    bench.execute("TRUNCATE filters")
    row_count = bench.row_count

    # By row name, the queries that build and the expressions that probe.
    builds, probes = {}, {}
    for library, arguments in [("guava", f"k, '{funnel}'"), ("spark", "k")]:
        aggregate = f"bf_{library}_agg({arguments}, {row_count}, 0.01)"
        builds[f"`bf_{library}_agg`"] = f"SELECT {aggregate} IS NULL FROM {table}"
        for keys, key in [("present", "k"), ("absent", absent_key)]:
            stored = store_filter(bench, f"{library} {keys}",
                                  f"SELECT {aggregate} FROM (SELECT {key} AS k FROM {table}) keys")
            probes[f"`bf_{library}_contains`, {keys}"] = (
                f"bf_{library}_contains({stored}, {arguments})")
    for layers, capacities in [("1 layer", [row_count]),
                               ("4 layers", [row_count * 2 ** i // 15 for i in range(4)])]:
        stored = store_filter(bench, layers, "%b", generate_redis_dump(capacities))
        probes[f"`bf_redis_contains`, {layers}, absent"] = f"bf_redis_contains({stored}, k)"

    def format_count(test: str) -> str:
        return f"SELECT count(*) FROM {table} WHERE {test}"

    # Every test fails for nearly all rows, as a probe that removes rows does.
    queries = builds | {name: format_count(f"NOT {probe}" if "present" in name else probe)
                        for name, probe in probes.items()}
    count_time, trivial_time, *times = bench.measure_times(
        f"SELECT count(k) FROM {table}", format_count(f"NOT {trivial}"), *queries.values(), runs=3)
    for name, time in zip(queries, times):
        if name in builds:
            bench.report(f"{name}, {table}", time, "`count`", count_time)
        else:
            bench.report(f"{name}, {table}", time, "a trivial test", trivial_time, target=1.5)

    if not GUAVA_JAR.exists() or not shutil.which("java"):
        bench.skip(f"Guava, {table}", "it needs libguava-java and a JDK")
        return
    with start_guava(bench, funnel, table) as run_command:
        for (name, time), command in zip(zip(queries, times), ["build", "", "present", "absent"]):
            if command:
                [guava_time] = bench.measure_times(partial(run_command, command), runs=3)
                bench.report(f"{name}, {table}, with the scan", time,
                             "Guava on keys in memory", guava_time, target=1)


def compare_stored_filters(bench: Bench) -> None:
    bench.execute("TRUNCATE filters")
    for part in range(8):
        store_filter(bench, str(part), f"SELECT bf_spark_agg({part}, {bench.row_count}, 0.01)")
    read_all = "SELECT sum(get_byte(f, 0)) FROM filters"
    bench.compare("One probe of each of 8 stored Spark filters",
                  "SELECT bool_or(bf_spark_contains(f, 1)) FROM filters", "reading them", read_all)
    bench.compare("`bf_spark_union_agg` of them",
                  "SELECT bf_spark_union_agg(f) IS NULL FROM filters", "reading them", read_all)


def run(bench: Bench) -> None:
    bench.execute("""SET jit = off;
                     CREATE UNLOGGED TABLE filters (name text, f bytea);
                     ALTER TABLE filters ALTER f SET STORAGE EXTERNAL""")
    for key_type in KEY_TYPES:
        compare_key_type(bench, *key_type)
    compare_stored_filters(bench)
