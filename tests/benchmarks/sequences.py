"""Networks on sequences: a training step beside PyTorch's, and what they learn.

python -m tests.benchmarks.sequences [steps] [adding] [texts]
"""

import logging
import sys
import time

import numpy as np

import talweg
from talweg import Layer
from talweg.api.layers import graph_of
from talweg.compute.parallel import OneBlasThread
from talweg.data import DataSettings, Generated, load, prepare, table_from
from talweg.files import open_project
from talweg.training import Design, Run, TrainingSettings
from talweg.training.job import Job
from talweg.training.recipes.defaults import Architecture
from talweg_app.shipped import network_path
from tests.benchmarks.common import data_folder, interleaved_medians, print_machine, print_table

_BATCHES = 4
# The kind, the inputs, the units, the steps and the rows of a batch.
SIZES = [
    *(
        (kind, *size)
        for kind in ("gru", "lstm")
        for size in [(2, 32, 100, 32), (32, 128, 16, 64), (64, 256, 64, 64)]
    ),
    ("transformer", 64, 64, 16, 32),
    ("transformer", 128, 128, 64, 12),
]


def in_talweg(kind, x, y, units, rows):
    settings = {"times": 4, "causal": True, "hidden_units": 4 * units}
    body = Layer("input").then(kind, **(settings if kind == "transformer" else {"units": units}))
    data = DataSettings(validation=0, test=0, sequences=True)
    design = Design(
        graph=graph_of(body.then("last_step").then("dense").then("output")),
        source=Generated(name="adding"),
        data=data,
        training=TrainingSettings(batch_size=rows, learning_rate=1e-4),
    )
    run = Run(design, prepare(table_from({"X": x, "y": y}), data, ("y",)))
    step, batches = run._stacks.first.optimizer.step, np.arange(len(x)).reshape(-1, rows)

    def train():
        with OneBlasThread(), np.errstate(all="ignore"):
            for batch in batches:
                step(batch, 1e-4)

    return train


def in_pytorch(kind, x, y, units, rows, threads):
    import torch
    from torch import nn

    x, y, last = torch.from_numpy(x), torch.from_numpy(y), nn.Linear(units, 1)
    if kind == "transformer":
        layer = nn.TransformerEncoderLayer(
            units, 4, 4 * units, 0, batch_first=True, norm_first=True
        )
        body = nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
    else:
        body = getattr(nn, kind.upper())(x.shape[2], units, batch_first=True)
    adam = torch.optim.Adam([*body.parameters(), *last.parameters()], 1e-4, fused=True)

    def train():
        torch.set_num_threads(threads)
        for given, wanted in zip(x.split(rows), y.split(rows), strict=True):
            adam.zero_grad()
            values = body(given, mask, is_causal=True) if kind == "transformer" else body(given)[0]
            nn.functional.mse_loss(last(values[:, -1])[:, 0], wanted).backward()
            adam.step()

    return train


def steps():
    def row(kind, inputs, units, length, rows):
        random = np.random.default_rng(0)
        x = random.standard_normal((_BATCHES * rows, length, inputs), np.float32)
        y = random.standard_normal(len(x), np.float32)
        contenders = {n: in_pytorch(kind, x, y, units, rows, n) for n in (1, 2)}
        times = interleaved_medians(contenders | {0: in_talweg(kind, x, y, units, rows)}, 9)
        ours, theirs = times[0] / _BATCHES, min(times[1], times[2]) / _BATCHES
        name = (
            f"4 blocks of {units}"
            if kind == "transformer"
            else f"{kind.upper()}, {inputs} to {units}"
        )
        return (
            name,
            f"{length} × {rows}",
            f"{1000 * ours:.1f}",
            f"{1000 * theirs:.1f}",
            f"{theirs / ours:.2f}",
        )

    header = "Network", "Steps × rows", "Talweg, ms", "PyTorch, ms", "Times as fast"
    print_table(header, (row(*size) for size in SIZES))


def adding():
    def error(architecture, seed):
        source = Generated(name="adding", rows=4000, length=60, seed=seed)
        job = Job(shape=Architecture(architecture=architecture), training={"seed": seed})
        design, dataset = job.set_up(source, load(source))
        answer = Run(design, dataset).finish().model().answers(dataset.test.inputs)[0]
        return np.mean((answer.values - dataset.table.column("sum").values[dataset.test.rows]) ** 2)

    def row(architecture):
        errors = np.array([error(architecture, seed) for seed in range(10)])
        return (
            architecture.upper(),
            (errors < 0.01).sum(),
            f"{np.median(errors):.2g}",
            f"{errors.max():.2g}",
        )

    header = "Adding, 60 steps", "Seeds of 10 under 0.01", "Median squared error", "Worst"
    print_table(header, map(row, ("rnn", "gru", "lstm")))


def texts():
    folder = data_folder() / "text"

    def row(file, example=None):
        started = time.perf_counter()
        if example:
            design = open_project(network_path(f"example:{example}")).design
            settings = design.training.model_dump(include=set(design.training.unusual))
            settings |= design.data.model_dump(include={"validation", "test"})
            network = talweg.train(folder / file, task="generate", graph=design.graph, **settings)
        else:
            network = talweg.train(folder / file, task="generate")
        loss, seconds = network.evaluate()["loss"], time.perf_counter() - started
        counted = network.conclusion().partition("n-grams, gives ")[2][:5]
        return file, example or "the defaults", f"{loss:.3f}", f"{seconds:.0f}", counted

    cases = [
        ("names.txt",),
        ("names.txt", "name-maker"),
        ("shakespeare.txt",),
        ("shakespeare.txt", "tiny-gpt"),
    ]
    print_table(
        ["Text", "Network", "Test loss, nats", "Seconds", "N-grams"], (row(*each) for each in cases)
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steps, adding, texts)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    logging.getLogger("talweg").setLevel(logging.ERROR)
    print_machine()
    for name in sys.argv[1:] or parts:
        parts[name]()
