"""Reading a large table, beside pandas.read_csv: python -m tests.benchmarks.reading [ROWS]

Each reading has a process of its own, and the readers take turns. Imports are not counted. Memory
is how far the process's peak rises above its size before the reading.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from talweg.data import TableFile, load
from tests.benchmarks.common import print_machine, print_table

COLUMNS, ROUNDS, MOST = 20, 5, 3
READERS = {"pandas": pd.read_csv, "Talweg": lambda path: load(TableFile(path=path))}


def numeric(rows, random):
    return pd.DataFrame(random.normal(size=(rows, COLUMNS)).round(6)).add_prefix("x")


def mixed(rows, random):
    """An id, dates, a name on each row, categories, counts, and amounts with gaps."""
    frame = numeric(rows, random)
    frame["x0"] = np.arange(rows)
    frame["x1"] = (np.datetime64("2015-01-01") + random.integers(0, 3000, rows)).astype(str)
    frame["x2"] = [f"Customer {number}" for number in random.permutation(rows)]
    for place, size in enumerate((2, 3, 5, 12, 50, 200), 3):
        frame[f"x{place}"] = random.choice([f"group {n}" for n in range(size)], rows)
    for place, size in enumerate((2, 10, 100, 100_000), 9):
        frame[f"x{place}"] = random.integers(0, size, rows)
    for name in ("x5", "x13", "x14"):
        frame[name] = frame[name].mask(random.random(rows) < 0.05)
    return frame


def with_stray_word(rows, random):
    frame = numeric(rows, random).astype({"x7": object})
    frame.loc[rows * 9 // 10, "x7"] = "broken"
    return frame


def worded(rows, random):
    words = np.array([f"word {number}" for number in range(500)])
    frame = pd.DataFrame({f"x{j}": random.choice(words[: 2 + 25 * j], rows) for j in range(18)})
    frame["name"] = [f"Customer {number}" for number in random.permutation(rows)]
    frame["remark"] = frame["x17"] + ", " + frame["x16"] + " and " + frame["x15"]
    return frame


def dated(rows, random):
    frame, start = numeric(rows, random).iloc[:, :4], pd.Timestamp("2015-01-01")
    for j, form in enumerate(("%Y-%m-%d %H:%M:%S", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M")):
        moments = start + pd.to_timedelta(random.integers(0, 3 * 10**8, rows), "s")
        frame[f"day{j}"] = moments.strftime(form)
    return frame


def wide(rows, random):
    """A thousandth of the rows, of 5,000 columns: amounts, rounded amounts and counts."""
    values = random.normal(size=(rows // 1000, 5000)).round(6)
    frame = pd.DataFrame(values[:, :3000]), pd.DataFrame(values[:, 3000:4000].round(1))
    counts = pd.DataFrame(np.abs(3 * values[:, 4000:]).astype(int))
    return pd.concat([*frame, counts], axis=1, ignore_index=True).add_prefix("x")


def memory(field):
    """In bytes, from Linux's account of this process."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def measure(reader, path):
    """Runs in the child process."""
    READERS[reader](str(Path(path).with_name("small.csv")))
    before, started = memory("VmRSS"), time.perf_counter()
    READERS[reader](path)
    print(json.dumps([time.perf_counter() - started, memory("VmHWM") - before]))


def medians(path):
    taken = {reader: [] for reader in READERS}
    for _ in range(ROUNDS):
        for reader in READERS:
            command = [sys.executable, "-m", __spec__.name, reader, str(path)]
            taken[reader].append(json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout))
    return [list(map(statistics.median, zip(*runs, strict=True))) for runs in taken.values()]


def main(rows):
    print_machine()
    results, worst = [], 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for make in (numeric, mixed, with_stray_word, worded, dated, wide):
            frame = make(rows, np.random.default_rng(0))
            frame.to_csv(path, index=False)
            frame.iloc[:100, :20].to_csv(path.with_name("small.csv"), index=False)
            (their_time, their_peak), (our_time, our_peak) = medians(path)
            worst = max(worst, our_time / their_time, our_peak / their_peak)
            results.append(
                [
                    f"{make.__name__.replace('_', ' ')}, {path.stat().st_size / 1e6:.0f} MB",
                    *(f"{their_time:.2f}", f"{our_time:.2f}", f"{our_time / their_time:.2f}"),
                    *(f"{their_peak / 1e6:.0f}", f"{our_peak / 1e6:.0f}"),
                    f"{our_peak / their_peak:.2f}",
                ]
            )
    header = ["pandas s", "Talweg s", "ratio", "pandas MB", "Talweg MB", "ratio"]
    print_table([f"{rows:,} rows", *header], results)
    sys.exit(f"A ratio is above {MOST}." if worst > MOST else 0)


if __name__ == "__main__":
    if sys.argv[2:]:
        measure(*sys.argv[1:])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
