"""What the benchmarks share."""

import os
import platform
import statistics
import sys
import time
from pathlib import Path

from threadpoolctl import threadpool_info


def data_folder():
    if not (folder := os.environ.get("TALWEG_TEST_DATA")):
        sys.exit("Set TALWEG_TEST_DATA to the folder of published data sets.")
    os.environ.setdefault("TALWEG_DATA", folder)
    return Path(folder)


def print_machine():
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    system = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{system}, Python {platform.python_version()}, BLAS kernel {'/'.join(kernels)}\n")


def print_table(header, rows):
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def interleaved_medians(contenders, rounds, repeats=1):
    """Seconds a call for each, taken in turns, so that all meet the same conditions."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, call in contenders.items():
            time.sleep(0.15)  # the last contender's idle threads are still spinning
            started = time.perf_counter()
            for _ in range(repeats):
                call()
            times[name].append((time.perf_counter() - started) / repeats)
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}
