"""Runs the benchmark modules on the server that libpq's variables name. See `make bench`."""

from __future__ import annotations

import argparse
import importlib
import re

import chart
from harness import REPO, Bench, Row

HEADER = """| What | Measured | Baseline | Baseline value | Ratio | Target | Result |
|---|--:|---|--:|--:|---|---|"""


def format_value(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def format_row(row: Row) -> str:
    cells = [row.name, format_value(row.measured, row.unit), row.baseline_name,
             format_value(row.baseline, row.unit), format_value(row.ratio, "").strip() + "x",
             "", ""]
    if row.target is not None:
        cells[-2:] = [f"at {'least' if row.at_least else 'most'} {row.target:g}x",
                      "MISSED" if row.missed else "met"]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def run_module(bench: Bench, name: str) -> None:
    """Runs a module in its own schema and resets its settings, to isolate it from the others."""
    print(f"\n## {name}\n\n{HEADER}", flush=True)
    bench.execute(f"CREATE SCHEMA bench_{name}; SET search_path = bench_{name}, public")
    importlib.import_module(f"bench_{name}").run(bench)
    bench.execute(f"DROP SCHEMA bench_{name} CASCADE; RESET ALL")
    while bench.skipped:
        print(f"\nSkipped {bench.skipped.pop(0)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for modules' names")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every size")
    options = parser.parse_args()

    names = sorted(path.stem.removeprefix("bench_") for path in REPO.glob("test/bench/bench_*.py"))
    selected_names = [name for name in names if re.search(options.only, name)]
    if not selected_names:
        parser.error(f"no module matches {options.only!r}; there are: {', '.join(names)}")

    rows: list[Row] = []

    def record_row(row: Row) -> None:
        rows.append(row)
        print(format_row(row), flush=True)

    bench = Bench(options.scale, record_row)
    print(f"PostgreSQL {bench.execute('SHOW server_version')}, {bench.row_count:,} rows")
    for name in selected_names:
        run_module(bench, name)

    targets = [row for row in rows if row.target is not None]
    print(f"\n{sum(not row.missed for row in targets)} of {len(targets)} targets met.")

    if headlines := [row for row in rows if row.headline]:
        is_full_run = selected_names == names and options.scale == 1
        path = "docs/performance.svg" if is_full_run else "build/performance.svg"
        (REPO / path).write_text(chart.draw_chart(headlines))
        print(f"The chart is in {path}.")


if __name__ == "__main__":
    main()
