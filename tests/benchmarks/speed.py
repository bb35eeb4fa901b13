"""Training speed beside other libraries, and growth with rows.

python -m tests.benchmarks.speed [many | WORKLOAD ...]
"""

import sys
from itertools import islice

from talweg.training import Run
from tests.benchmarks.common import interleaved_medians, print_machine, print_table
from tests.benchmarks.convolution import PICTURES
from tests.benchmarks.workloads import WORKLOADS

_EPOCHS_A_TURN = {"tiny": 100, "table": 20, "digits": 2, "wide": 1}
_ROUNDS = 7


def talweg(workload, epochs, members=1):
    """The real run, which also measures and records both errors after every epoch."""
    design = workload.design()
    design = design.replace(training=design.training.replace(members=members, folds=False))
    run = Run(design, workload.dataset())

    def train():
        assert len(list(islice(run, epochs))) == epochs

    return train


def beside_rivals(names):
    from tests.benchmarks.rivals import RIVALS

    columns = []
    for name in names:
        workload, epochs = WORKLOADS[name], _EPOCHS_A_TURN[name]
        x, y = (array[: workload.rows] for array in workload.arrays())
        rivals = {title: rival(workload, x, y, epochs) for title, rival in RIVALS.items()}
        times = interleaved_medians({"Talweg": talweg(workload, epochs), **rivals}, _ROUNDS)
        ratios = [f"{times[title] / times['Talweg']:.2f}" for title in RIVALS]
        columns.append([*ratios, f"{1000 * times['Talweg'] / epochs:.3g}"])
    titles = [*RIVALS, "(Talweg's milliseconds an epoch)"]
    print_table(["Times as fast as", *names], zip(titles, *columns, strict=True))


def many(members=32, epochs=20):
    from tests.benchmarks.rivals import compiled_jax

    workload = WORKLOADS["tiny"]
    x, y = (array[: workload.rows] for array in workload.arrays())
    contenders = {
        "stacked": talweg(workload, epochs, members),
        "One after another": talweg(workload, epochs * members),
        "JAX's compiled vmap": compiled_jax(workload, x, y, epochs, members),
    }
    times = interleaved_medians(contenders, _ROUNDS)
    own = times.pop("stacked")
    rows = [[name, f"{seconds / own:.2f}"] for name, seconds in times.items()]
    print_table([f"{members} tiny networks, times as fast as", ""], rows)


def convolutional(names):
    rows = []
    for name in names:
        workload = PICTURES[name]
        contenders = {layout: workload.in_pytorch(channels_last=layout) for layout in (False, True)}
        times = interleaved_medians({"own": talweg(workload, 1), **contenders}, 3)
        ratios = (f"{times[layout] / times['own']:.2f}" for layout in contenders)
        rows.append([name, *ratios, f"{workload.rows / times['own']:,.0f}"])
    print_table(["Times as fast as", "PyTorch", "with channels_last", "(Rows a second)"], rows)


def growth(names):
    ratios = []
    for name in names:
        small, epochs = WORKLOADS[name], max(1, _EPOCHS_A_TURN[name] // 4)
        large = small._replace(rows=10 * small.rows)
        times = interleaved_medians({size: talweg(size, epochs) for size in (small, large)}, 3)
        ratios.append(f"{times[large] / times[small]:.1f}")
    print_table(["With ten times the rows", *names], [["time an epoch, times as long", *ratios]])


if __name__ == "__main__":
    print_machine()
    if names := [name for name in sys.argv[1:] or WORKLOADS if name in WORKLOADS]:
        beside_rivals(names)
    if names := [name for name in sys.argv[1:] or PICTURES if name in PICTURES]:
        convolutional(names)
    if "many" in sys.argv or not sys.argv[1:]:
        many()
    if not sys.argv[1:]:
        growth(list(WORKLOADS))
