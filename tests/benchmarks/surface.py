"""A 41 x 41 grid of the error surface beside a PyTorch loop over its points.

python -m tests.benchmarks.surface
"""

import numpy as np
import torch

from talweg.analysis.surface.grid import errors_on
from talweg.analysis.surface.planes import random_plane
from talweg.training import Run
from tests.benchmarks.common import interleaved_medians, print_machine, print_table
from tests.benchmarks.workloads import Workload

CASES = (
    Workload((2, 10, 2), 500, 32),
    Workload((30, 64, 32, 2), 500, 32),
    Workload((784, 128, 10), 1000, 32),
)
POINTS = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 2), -1).reshape(-1, 2)


def ratio(workload):
    run = Run(workload.design(), workload.dataset())
    plan, examples = run.plan, run.snapshot().examples(run.dataset)
    plane = random_plane(plan, run.weights[0])
    x, y = torch.tensor(examples.inputs[:, 1:]), torch.tensor(examples.answers[0])
    origin, first, second = torch.tensor(np.vstack([plane.origin, plane.axes])).float()

    @torch.inference_mode()
    def loop():
        errors = []
        for a, b in POINTS.tolist():
            weights, h = origin + a * first + b * second, x
            for index, layer in enumerate(plan.layers.values()):
                matrix = layer.of(weights)
                h = torch.addmm(matrix[0], h.relu_() if index else h, matrix[1:])
            errors.append(torch.nn.functional.cross_entropy(h, y).item())
        return errors

    def grid():
        return errors_on(plane, POINTS, plan, examples)

    np.testing.assert_allclose(grid(), loop(), rtol=1e-4)
    times = interleaved_medians({"ours": grid, "theirs": loop}, 7)
    name = "-".join(map(str, workload.layers))
    return (
        name,
        f"{workload.rows:,}",
        f"{times['theirs'] / times['ours']:.1f}",
        f"{1000 * times['ours']:.0f}",
    )


if __name__ == "__main__":
    print_machine()
    print_table(["Network", "Rows", "Times as fast as PyTorch", "Milliseconds"], map(ratio, CASES))
