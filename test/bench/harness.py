"""What a benchmark module needs: a server, shared tables, timing, and a way to report a row.

A module is test/bench/bench_NAME.py with a function `run(bench: Bench) -> None`.
"""

from __future__ import annotations

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Sequence, Union

import psycopg
from psycopg import sql

REPO = Path(__file__).resolve().parents[2]

# A statement to run on the server, or a function to call.
Workload = Union[str, Callable[[], object]]

FULL_ROW_COUNT = 10_000_000

# Each shared table has Bench.row_count distinct keys in one column, k, made from i = 1, 2, ...
SHARED_KEYS = {
    "ints": "i::bigint",
    "urls": "'https://example.com/' || left(md5(i::text), 18) || '/item/' || i",
    "uuids": "md5(i::text)::uuid",
}

# Serial, so that a ratio compares work and not the number of cores.
SESSION_OPTIONS = "-c max_parallel_workers_per_gather=0"


@dataclass(frozen=True)
class Row:
    """One measurement beside its baseline. The target bounds measured / baseline."""

    name: str
    measured: float
    baseline_name: str
    baseline: float
    unit: str
    target: float | None
    at_least: bool
    headline: bool

    @property
    def ratio(self) -> float:
        return self.measured / self.baseline

    @property
    def missed(self) -> bool:
        if self.target is None:
            return False
        return self.ratio < self.target if self.at_least else self.ratio > self.target


class Bench:
    """Passed to each module's `run`."""

    def __init__(self, scale: float, on_row: Callable[[Row], None]) -> None:
        self.scale = scale
        self.row_count = self.scale_count(FULL_ROW_COUNT)
        self.skipped: list[str] = []
        self.db = self.connect()
        self._on_row = on_row
        self._tables: set[str] = set()

    def scale_count(self, count: int) -> int:
        """Returns count multiplied by SCALE."""
        return max(1, round(count * self.scale))

    @staticmethod
    def connect() -> psycopg.Connection[Any]:
        """Opens an autocommit session. It never prepares, so each run is planned as psql's is."""
        return psycopg.connect(autocommit=True, prepare_threshold=None, options=SESSION_OPTIONS)

    def execute(self, statement: str) -> Any:
        """Runs SQL, and returns the first value of its result if it has one."""
        cursor = self.db.execute(statement)
        row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None

    def ensure_table(self, name: str, query: str | None = None) -> str:
        """Creates a frozen, analyzed, cached table once per run, from SHARED_KEYS or a query."""
        if name not in self._tables:
            if query is None:
                query = (f"SELECT {SHARED_KEYS[name]} AS k"
                         f" FROM generate_series(1, {self.row_count}) i")
            table = sql.Identifier("public", name).as_string(self.db)
            self.execute(f"CREATE UNLOGGED TABLE {table} AS {query}")
            self.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
            self.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm SCHEMA public")
            self.db.execute("SELECT pg_prewarm(%s)", [table])
            self._tables.add(name)
        return name

    def measure_times(self, *workloads: Workload, runs: int = 5,
                      before: Workload | None = None) -> list[float]:
        """Returns each workload's minimum time in ms. Runs are interleaved to spread the noise.

        `before` runs, untimed, ahead of every timed run.
        """
        minimums = [float("inf")] * len(workloads)
        for _ in range(runs):
            for index, workload in enumerate(workloads):
                if before:
                    self._run_workload(before)
                start = time.perf_counter()
                self._run_workload(workload)
                minimums[index] = min(minimums[index], (time.perf_counter() - start) * 1000)
        return minimums

    def _run_workload(self, workload: Workload) -> None:
        if isinstance(workload, str):
            self.db.execute(workload)
        else:
            workload()

    def compare(self, name: str, workload: Workload, baseline_name: str, baseline: Workload, *,
                target: float | None = None, runs: int = 5, before: Workload | None = None,
                headline: bool = False) -> None:
        """Times a workload against its baseline, and reports the row."""
        measured, baseline_time = self.measure_times(workload, baseline, runs=runs, before=before)
        self.report(name, measured, baseline_name, baseline_time, target=target, headline=headline)

    def report(self, name: str, measured: float, baseline_name: str, baseline: float, *,
               unit: str = "ms", target: float | None = None, at_least: bool = False,
               headline: bool = False) -> None:
        """Reports a row. The ratio must be at most the target, or at least it with `at_least`.

        Headline rows are drawn in the chart.
        """
        self._on_row(Row(name, measured, baseline_name, baseline, unit, target, at_least, headline))

    def skip(self, name: str, reason: str) -> None:
        """Reports that a comparison was skipped, as when its peer is not installed."""
        self.skipped.append(f"{name}: {reason}")

    def run_pgbench(self, script: str, *, clients: int = 1, seconds: int = 3) -> float:
        """Returns the transactions per second of a pgbench script, with prepared statements."""
        search_path = self.execute("SHOW search_path").replace(" ", "")
        output = subprocess.run(
            ["pgbench", "--no-vacuum", "--protocol=prepared", "--file=-", f"--client={clients}",
             f"--jobs={clients}", f"--time={seconds}", f"options=-csearch_path={search_path}"],
            input=script, stdout=subprocess.PIPE, text=True, check=True).stdout
        return float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])

    def measure_memory(self, *statements: str) -> float:
        """Returns the peak private memory, in MB, of a new backend that runs the statements.

        This is the peak of its address space over that at the start, so shared buffers, which
        are mapped from the start, do not count.
        """
        with self.connect() as session:
            session.execute("SELECT set_config('search_path', %s, false), set_config('jit', 'off', "
                            "false)", [self.execute("SHOW search_path")])
            session.execute("LOAD 'bloomfilter'")
            status = Path(f"/proc/{session.info.backend_pid}/status")

            def read_megabytes(field: str) -> float:
                return int(re.findall(rf"{field}:\s+(\d+)", status.read_text())[0]) / 1024

            start = read_megabytes("VmSize")
            for statement in statements:
                session.execute(statement)
            return read_megabytes("VmPeak") - start

    @staticmethod
    def compile(source: str, flags: Sequence[str] = ()) -> Path:
        """Builds a C or C++ file of test/bench/ with the core, and returns the program."""
        objects = subprocess.check_output(
            ["make", "--silent", "--no-print-directory", "core-objects", "CORE_FLAGS=-DNDEBUG"],
            cwd=REPO, text=True)
        program = REPO / "build" / Path(source).stem
        compiler = "gcc" if source.endswith(".c") else "g++"
        subprocess.run([compiler, "-O3", "-DNDEBUG", "-Isrc", f"test/bench/{source}",
                        *objects.split(), *flags, "-lm", "-o", str(program)], cwd=REPO, check=True)
        return program
