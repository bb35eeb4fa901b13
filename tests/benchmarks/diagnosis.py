"""The diagnosis on planted faults and on healthy runs.

python -m tests.benchmarks.diagnosis [tuning] [held-out] [--misses]

Each plant is a healthy design, its twin, with one thing broken. Which runs count is decided by
their errors alone, in units of the blind error (that of always giving the same answer):

- A plant took if it diverged, or if its training and validation errors both exceed its twin's by
  0.1. Overfitting took if its validation error alone does.
  A network that was made too small must also stay so in long runs with other settings.
- A twin is healthy unless its validation error exceeds that of Talweg's default network, or of
  another twin on the same rows, by 0.1.
"""

import sys
from collections import Counter, defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from talweg.analysis.diagnosis import Diagnoser
from talweg.analysis.diagnosis.fixes import fixed_run
from talweg.compute.parallel import using_cores
from talweg.data import Bundled, DataSettings, Generated, TableFile, load
from talweg.network.initialization import initial_weights
from talweg.network.kinds import Dense
from talweg.network.templates import multilayer
from talweg.training import Design, Run, TrainingSettings
from talweg.training.recipes.defaults import plain_graph, plain_training
from tests.benchmarks.common import data_folder, print_table

TOOK = 0.1
EPOCHS = 300


class Suite(NamedTuple):
    sources: tuple
    hidden: tuple
    seeds: tuple


def tuning():
    generated = (Generated(name=name) for name in ("moons", "spirals", "sine"))
    bundled = (Bundled(name=name) for name in ("wine", "breast-cancer"))
    return Suite((*generated, *bundled), ((24,), (16, 16)), (0, 1, 2, 3))


def held_out():
    generated = (Generated(name=name, seed=7) for name in ("circles", "xor"))
    bundled = (Bundled(name=name) for name in ("penguins", "diabetes", "digits"))
    folder = data_folder() / "tables"
    files = (TableFile(path=str(folder / name)) for name in ("Concrete_Data.xls", "housing.data"))
    return Suite((*generated, *bundled, *files), ((32, 20), (20, 20, 20), (24,) * 4), (30, 31))


class Setup(NamedTuple):
    """A healthy design's makings. Activation and optimizer are dealt in turn."""

    source: object
    hidden: tuple
    seed: int
    activation: str
    optimizer: str

    def design(self, hidden=None, activation=None, data=None, **training):
        data = DataSettings(seed=self.seed, validation=0.25, test=0, **(data or {}))
        bare = Design(graph=multilayer([], "tanh", classify=True), source=self.source, data=data)
        classify = bool(dataset_of(bare).encoder.targets[0].classes)
        hidden = self.hidden if hidden is None else hidden
        graph = multilayer(hidden, activation or self.activation, classify=classify)
        usual = {"optimizer": self.optimizer, "epochs": EPOCHS, "seed": self.seed}
        usual["learning_rate"] = 0.005 if self.optimizer == "adam" else 0.02
        return bare.replace(graph=graph, training=TrainingSettings(**usual | training))


def setups(suite):
    styles = list(product(("adam", "gradient_descent"), ("tanh", "relu")))
    for turn, source in enumerate(suite.sources):
        for index, (hidden, seed) in enumerate(product(suite.hidden, suite.seeds)):
            optimizer, activation = styles[(turn + index) % len(styles)]
            yield Setup(source, hidden, seed, activation, optimizer)


@cache
def _prepared(key, source):
    return key.prepare(load(source))


def dataset_of(design):
    return _prepared(design.data_key, design.source)


def trained(design):
    return Run(design, dataset_of(design)).finish()


def with_layers(design, **changes):
    graph = design.graph
    for node in graph.nodes:
        if isinstance(node.op, Dense):
            graph = graph.update(node.id, op=node.op.replace(**changes))
    return design.replace(graph=graph)


def with_typed(design, rewrite):
    """`rewrite(depth, matrix)` changes each layer's initial weights in place."""
    plan, graph = design.plan(dataset_of(design).encoder), design.graph
    weights = initial_weights(plan, design.training.seed)
    for depth, (node, layer) in enumerate(plan.layers.items()):
        rewrite(depth, matrix := layer.of(weights))
        typed = tuple(map(tuple, matrix.tolist()))
        graph = graph.update(node, op=layer.op.replace(initial="typed", typed=typed))
    return design.replace(graph=graph)


def plants(setup):
    """Each cause's broken design. Strengths and variants are drawn from the setup."""
    random = np.random.default_rng([setup.seed, len(setup.hidden), *setup.source.title.encode()])

    def between(low, high):
        return float(f"{np.exp(random.uniform(np.log(low), np.log(high))):.1g}")

    twin = setup.design()
    rate, rows = twin.training.learning_rate, len(dataset_of(twin).train)
    victim, bias = random.integers(len(setup.hidden)), between(4, 12)
    either = random.random(4) < 0.5

    def kill(depth, matrix):
        matrix[0] -= bias * (depth == victim)

    smooth = setup.design(activation="tanh" if either[0] else "sigmoid")
    noisy = setup
    if isinstance(setup.source, Generated):
        noisy = setup._replace(source=setup.source.replace(noise=0.6))
    deep = setup.hidden[:1] * (len(setup.hidden) + 4)
    return {
        "saturation": with_layers(smooth, initial="normal", spread=between(5, 30)),
        "dead_relus": with_typed(setup.design(activation="relu"), kill),
        "vanishing_gradients": setup.design(deep, "sigmoid")
        if either[1]
        else with_layers(setup.design(deep), initial="normal", spread=between(0.003, 0.03)),
        "symmetric_weights": with_layers(twin, initial="zeros")
        if either[2]
        else with_typed(twin, lambda _, matrix: matrix.fill(0.1)),
        "unscaled_inputs": setup.design(data={"scale_inputs": False}),
        "rate_too_small": setup.design(learning_rate=rate / between(100, 3000)),
        "rate_too_large": setup.design(learning_rate=rate * between(50, 1000)),
        "weight_decay": setup.design(weight_decay=rows * between(0.05, 2)),
        "too_small": setup.design((1 + int(either[3]),) * len(setup.hidden)),
        "overfitting": noisy.design(
            [4 * units for units in setup.hidden],
            data={"learning_rows": 80},
            early_stopping=False,
            epochs=2 * EPOCHS,
        ),
    }


def errors(snapshot):
    """The kept weights' training and validation errors, over the blind error."""
    target = dataset_of(snapshot.design).train.targets[snapshot.plan.heads[0].targets[0]]
    blind = target.var()
    if snapshot.plan.heads[0].classes:
        shares = np.unique(target, return_counts=True)[1] / len(target)
        blind = -shares @ np.log(shares)
    names = "train_loss", "validation_loss"
    return np.array([snapshot.history.at(snapshot.kept.epoch, name) for name in names]) / blind


def can_fit(planted, twin):
    """Whether a long run of the same graph gets at least halfway to its twin."""
    from tests.benchmarks.stalls import candidates, long_run

    half = (min(1, errors(planted)[0]) + errors(twin)[0]) / 2
    runs = (long_run(design, start) for _, design, start, is_same in candidates(planted) if is_same)
    return any(found is not None and found[0] < half for found in runs)


def took(cause, planted, twin):
    if cause == "overfitting":  # its twin has the same few rows, and stops early
        settings = planted.settings.replace(early_stopping=True)
        twin = trained(planted.design.replace(training=settings))
        return errors(planted)[1] - errors(twin)[1] > TOOK
    if cause == "too_small" and can_fit(planted, twin):
        return False
    return planted.halt == "diverged" or (errors(planted) - errors(twin) > TOOK).all()


def fix_helps(cause, planted, finding):
    if finding.fix is None:
        return False
    part, fixed = (
        int(cause == "overfitting"),
        fixed_run(finding.fix, planted, dataset_of(planted.design)).finish(),
    )
    return fixed.halt != "diverged" and errors(fixed)[part] < errors(planted)[part]


def watched(design, examiner):
    """A run, and every fault that was reported at every tenth epoch of it."""
    run, faults = Run(design, dataset_of(design)), []
    for epoch in run:
        if epoch % 10 == 0 and not run.ending:
            faults += [f for f in examiner.diagnose(run.snapshot(), run.dataset) if f.is_fault]
    return run.snapshot(), faults


def score(suite, log=lambda *_: None):
    """Counts for each cause, and for "healthy"."""
    counts, twins, examiner = defaultdict(Counter), defaultdict(list), Diagnoser()
    for setup in setups(suite):
        twin, early = watched(setup.design(), examiner)
        faults = [f for f in examiner.diagnose(twin, dataset_of(twin.design)) if f.is_fault]
        twins[setup.source, setup.seed].append((errors(twin)[1], setup, faults, early))
        for cause, design in plants(setup).items():
            planted = trained(design)
            counts[cause]["runs"] += 1
            if not took(cause, planted, twin):
                continue
            finding = examiner.diagnose(planted, dataset_of(design))[0]
            right = finding.cause == cause and finding.is_fault
            helps = bool(fix_helps(cause, planted, finding))
            counts[cause].update(counted=1, right=int(right), helps=int(helps))
            if not (right and helps):
                log(cause, setup, f"right={right} helps={helps}", finding.message)
    for rivals in twins.values():
        dataset = dataset_of(design := rivals[0][1].design())
        usual = design.replace(graph=plain_graph(dataset), training=plain_training(dataset))
        best = min(errors(trained(usual))[1], *(rival[0] for rival in rivals))
        for error, setup, faults, early in rivals:
            healthy = bool(error <= best + TOOK)
            counts["healthy"].update(
                runs=1,
                counted=int(healthy),
                alarms=int(healthy and bool(faults)),
                early=int(healthy and bool(early)),
                all_alarms=int(bool(faults)),
            )
            if faults or early:
                log(
                    "healthy",
                    setup,
                    f"{healthy=} at end={bool(faults)}",
                    (faults or early)[0].message,
                )
    return counts


def score_alone(suite, log):
    with using_cores(1):
        return score(suite, log)


def share(count, of):
    return f"{count} ({count / of:.0%})" if of else "-"


def print_counts(counts):
    healthy = counts.pop("healthy")
    counts["all"] = sum(counts.values(), Counter())
    print_table(
        ["Planted", "Runs", "Did not take", "Right cause", "Fix lowers the error"],
        [
            [cause, c["runs"], c["runs"] - c["counted"]]
            + [share(c[name], c["counted"]) for name in ("right", "helps")]
            for cause, c in counts.items()
        ],
    )
    print_table(
        ["Unbroken runs", "Not healthy", "False alarms", "While training", "Alarms, none left out"],
        [
            [healthy["runs"], healthy["runs"] - healthy["counted"]]
            + [share(healthy[name], healthy["counted"]) for name in ("alarms", "early")]
            + [share(healthy["all_alarms"], healthy["runs"])]
        ],
    )


def main():
    shows_misses = "--misses" in sys.argv

    def log(cause, setup, *rest):
        if shows_misses:
            print(cause, setup.source.title, *setup[1:], *rest, file=sys.stderr, flush=True)

    suites = {"tuning": tuning, "held-out": held_out}
    wanted = {*suites} & {*sys.argv} or {*suites}
    for name in filter(wanted.__contains__, suites):
        print(f"### {name.capitalize()} set\n")
        suite = suites[name]()
        parts = (
            delayed(score_alone)(suite._replace(sources=(each,)), log) for each in suite.sources
        )
        total = defaultdict(Counter)
        for counts in Parallel(-1)(parts):
            for cause, own in counts.items():
                total[cause].update(own)
        print_counts(total)


if __name__ == "__main__":
    from tests.benchmarks import diagnosis  # so that worker processes can import its functions

    diagnosis.main()
