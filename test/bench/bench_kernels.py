"""The core's batch kernels, hashing included, against Boost.Bloom's fastest filter."""

import os
import subprocess
from pathlib import Path

from harness import Bench

# The maximum ratio to Boost.Bloom's time, by instruction set and operation.
TARGETS = {
    ("avx512", "add"): 0.9,
    ("avx512", "probe"): 0.8,
    ("avx2", "add"): 1.2,
    ("avx2", "probe"): 1.1,
}


def run(bench: Bench) -> None:
    boost_directory = Path(os.environ.get("BOOST_INCLUDE", "/usr/include"))
    has_boost = (boost_directory / "boost/bloom.hpp").exists()
    # Boost selects its instruction set at compile time, so it gets all that this CPU has.
    flags = ["-std=c++17", "-march=native", "-DNDEBUG"]
    if has_boost:
        flags += ["-DWITH_BOOST", f"-I{boost_directory}"]
    else:
        bench.skip("Boost.Bloom", "set BOOST_INCLUDE to the headers of Boost 1.90 or later")
    program = bench.compile("kernels.cpp", flags)
    output = subprocess.check_output([program, str(bench.row_count)], text=True)
    rows = [line.split("\t") for line in output.splitlines()]

    for column, operation in enumerate(["add", "probe"], start=1):
        times = {row[0]: float(row[column]) for row in rows}
        peers = [name for name in times if name.startswith("boost")]
        baseline = min(peers or ["portable"], key=times.__getitem__)
        for name in times:
            if name not in peers:
                bench.report(f"Core batch {operation}, {name}", times[name],
                             f"`{baseline}`", times[baseline], unit="ns",
                             target=TARGETS.get((name, operation)) if has_boost else None)
