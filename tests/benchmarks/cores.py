"""How much of training runs side by side, and what more cores would gain at best.

python -m tests.benchmarks.cores

Every task runs on this thread and is timed. The projection deals the tasks out as the engine does,
and leaves out what waking a core, sharing memory and waiting for the interpreter would cost.
"""

import time
from itertools import pairwise
from unittest.mock import patch

from talweg.compute import parallel, tape
from talweg.runtime import objective, stepper
from talweg.training import Run
from tests.benchmarks.common import interleaved_medians, print_machine, print_table
from tests.benchmarks.workloads import WORKLOADS

_CORES = (2, 4, 8, 16)


class Simulation:
    def __init__(self):
        self.cores, self.saved, self.shared, self.depth = 1, 0.0, 0.0, 0

    def clock(self):
        return time.perf_counter() - self.saved

    def run_all(self, tasks):
        cores, begun, times = self.cores, time.perf_counter(), []
        used = min(cores, len(tasks))
        self.cores, self.depth = cores // used, self.depth + 1
        for start, stop in pairwise(-(-len(tasks) * n // used) for n in range(used + 1)):
            before = self.clock()
            for task in tasks[start:stop]:
                task()
            times.append(self.clock() - before)
        self.cores, self.depth = cores, self.depth - 1
        self.saved += sum(times) - max(times)
        self.shared += 0 if self.depth else time.perf_counter() - begun


def projected(workload):
    simulation = Simulation()
    with (
        patch.object(objective, "run_all", simulation.run_all),
        patch.object(stepper, "run_all", simulation.run_all),
        patch.object(tape, "run_all", simulation.run_all),
    ):
        run, gains = Run(workload.design(), workload.dataset()), []
        next(run)
        for simulation.cores in _CORES:
            simulation.saved = simulation.shared = 0.0
            begun = time.perf_counter()
            next(run)
            whole = time.perf_counter() - begun
            gains.append(f"{whole / (whole - simulation.saved):.1f}")
    return [f"{simulation.shared / whole:.0%}", *gains]


def measured(workload):
    run = Run(workload.design(), workload.dataset())

    def alone():
        with patch.object(parallel, "_idle", []):
            next(run)

    times = interleaved_medians({"one": alone, "all": lambda: next(run)}, 5)
    return f"{times['one'] / times['all']:.1f}"


if __name__ == "__main__":
    print_machine()
    chosen = {name: WORKLOADS[name] for name in ("digits", "wide")}
    titles = [
        f"Measured on {parallel.usable_cores()} cores, times as fast as on one",
        "Share of an epoch that can run side by side",
        *(f"Projected for {count} cores, at best" for count in _CORES),
    ]
    columns = [[measured(each), *projected(each)] for each in chosen.values()]
    print_table(["", *chosen], zip(titles, *columns, strict=True))
