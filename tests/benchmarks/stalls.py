"""The diagnosis on stalls that nobody planted.

python -m tests.benchmarks.stalls [tuning] [held-out] [rates] [--misses] [--cache FOLDER]

Networks are drawn at random, as a student might draw them, and trained. Errors are in units of the
blind error, that of always giving the same answer. A run has stalled if its training and validation
errors both exceed those of a good network by 0.1, and is healthy if its validation error is within
0.05 of that network's. Each stall is then judged by long runs of every candidate change. Those are
listed here, apart from the diagnosis's own experiments. `--cache` keeps those long runs: empty its
folder after any change to training or to the draws.
"""

import json
import random
import sys
import time
from collections import Counter
from functools import cache
from itertools import count, islice
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from talweg.analysis.diagnosis import Diagnoser, fixed_run
from talweg.compute.parallel import using_cores
from talweg.data import Bundled, DataSettings, Generated, TableFile
from talweg.errors import TalwegError
from talweg.network import Graph, Wire
from talweg.network.kinds import KINDS, Activation, Convolution, Dense, Dropout, Input, Output
from talweg.network.layout.placing import insert
from talweg.network.templates import multilayer
from talweg.training import Design, Run, TrainingSettings
from tests.benchmarks.common import data_folder, print_table
from tests.benchmarks.diagnosis import dataset_of, errors, share

STALLED, HEALTHY, LONG_STEPS = 0.1, 0.05, 6000
RATES = 0.002, None, 0.006, 0.02, 0.06
STALLS = {"tuning": 200, "held-out": 100}
FORMULAS = "s * tanh(s)", "max(s, a * s)", "s / (1 + abs(s))", "log(1 + exp(s))", "s * sigmoid(s)"
ACTIVATIONS = [*["sigmoid", "tanh", "relu"] * 4, "leaky_relu", "elu", "gelu", "formula", "formula"]


def sources(name):
    """The third that is kept aside has other noise in its toy sets, and other real tables."""
    is_held = name == "held-out"
    toys = "moons", "circles", "spirals", "xor", "sine", "spirals"
    folder = data_folder() / "tables"
    real = (
        (Bundled(name="penguins"), TableFile(path=str(folder / "housing.data")))
        if is_held
        else (Bundled(name="wine"), TableFile(path=str(folder / "Concrete_Data.xls")))
    )
    return [*(Generated(name=toy, seed=5 * is_held) for toy in toys), *real, Bundled(name="digits")]


def drawn(name, number):
    choose = random.Random(f"{name} {number}")
    source, graph = choose.choice(sources(name)), Graph().add(Input())
    bare = Design(
        graph=graph.add(Output()), source=source, data=DataSettings(validation=0.25, test=0)
    )
    encoder, kind = dataset_of(bare).encoder, choose.choice(ACTIVATIONS)
    theta = KINDS[kind](text=choose.choice(FORMULAS)) if kind == "formula" else KINDS[kind]()

    def then(op, *others):
        nonlocal graph
        graph = graph.add(op).update(graph.next_id, inputs=(graph.next_id - 1, *others))
        return graph.next_id - 1

    depth, units = (
        choose.choice([0, 1, 1, 1, 2, 2, 2, 3, 4, 6]),
        choose.choice([2, 3, 4, 6, 8, 8, 12, 16]),
    )
    if encoder.picture and choose.random() < 0.7:
        for op in (Convolution(units=choose.choice([1, 2, 4])), theta, KINDS["max_pool"]()):
            then(op)
        depth = min(depth, 2)
    has_skips, norm = (
        choose.random() < 0.25,
        choose.choice([None] * 8 + ["batch_norm", "layer_norm"]),
    )
    dropout = choose.choice([0] * 8 + [0.2, 0.5])
    for layer in range(depth):
        before = graph.next_id - 1
        for op in filter(
            None,
            [Dense(units=units), norm and KINDS[norm](), theta, dropout and Dropout(rate=dropout)],
        ):
            then(op)
        if has_skips and layer:
            then(KINDS["add"](), before)
    for op in (Dense(), *([KINDS["softmax"]()] if encoder.targets[0].classes else []), Output()):
        then(op)
    training = {"seed": number, "optimizer": choose.choice(["adam"] * 3 + ["gradient_descent"])}
    if choose.random() < 0.4:
        training["learning_rate"] = choose.choice([0.0001, 0.001, 0.001, 0.01, 0.03, 0.1, 0.3, 1])
    if choose.random() < 0.3:
        training["epochs"] = choose.choice([50, 100, 200, 500])
    if choose.random() < 0.15:
        training["weight_decay"] = choose.choice([0.1, 1, 3, 10])
    return bare.replace(graph=graph, training=TrainingSettings(**training))


def long_run(design, weights=None):
    """The errors at the best validation error within many steps. None if it cannot be trained."""
    data = dataset_of(design)
    epochs = 800 if design.training.optimizer == "lbfgs" else LONG_STEPS * 32 // len(data.train)
    settings = design.training.replace(epochs=epochs, patience=epochs // 2, early_stopping=True)
    try:
        run = Run(design.replace(training=settings), data, weights)
    except TalwegError:
        return None
    while list(islice(run, 50)) and errors(run.snapshot()).max() > 0.02:
        pass
    return errors(run.snapshot())


@cache
def reference(source):
    """The least errors of two good networks."""
    data = DataSettings(validation=0.25, test=0)
    design = Design(graph=multilayer([], "tanh", classify=True), source=source, data=data)
    classify = bool(dataset_of(design).encoder.targets[0].classes)
    found = (
        long_run(
            design.replace(
                graph=multilayer([32, 32], theta, classify=classify),
                training=TrainingSettings(learning_rate=0.005),
            )
        )
        for theta in ("relu", "tanh")
    )
    return min(found, key=lambda each: each[1])


def candidates(run):
    """Each change's name, design and starting weights, and whether its graph is the same."""
    design, graph, rate = run.design, run.design.graph, run.schedule.learning_rate

    def tuned(**changes):
        return design.replace(training=design.training.replace(**changes))

    def rebuilt(change):
        ops = {node.id: {"op": change(node.op)} for node in graph.nodes if node.id in hidden}
        return design.replace(graph=graph.changed(ops))

    last = max(node.id for node in graph.nodes if isinstance(node.op, Dense))
    hidden = graph.upstream(graph[last].inputs)
    yield "L-BFGS", tuned(optimizer="lbfgs"), run.last.weights, True
    yield "Adam", tuned(optimizer="adam", learning_rate=0.02), None, True
    yield "going on", design, run.last.weights, True
    yield "larger rate", tuned(learning_rate=10 * rate), None, True
    yield "smaller rate", tuned(learning_rate=rate / 10), None, True
    for step in (101, 102):
        yield "another seed", tuned(seed=design.training.seed + step), None, True
    yield "no decay", tuned(weight_decay=0), None, True
    yield (
        "no dropout",
        rebuilt(lambda op: Dropout(rate=0) if isinstance(op, Dropout) else op),
        None,
        True,
    )
    yield (
        "wider",
        rebuilt(lambda op: op.replace(units=max(32, 2 * op.units)) if hasattr(op, "units") else op),
        None,
        False,
    )
    for kind in ("relu", "tanh"):
        yield (
            kind,
            rebuilt(lambda op, kind=kind: KINDS[kind]() if isinstance(op, Activation) else op),
            None,
            False,
        )
    normalized = graph
    for node in graph.nodes:
        if (
            isinstance(node.op, Activation)
            and node.id in hidden
            and hasattr(graph[node.inputs[0]].op, "units")
        ):
            normalized = insert(
                normalized, KINDS["batch_norm"](), Wire(node.inputs[0], node.id), (0, 0)
            )
    yield "batch norm", design.replace(graph=normalized), None, False
    deeper = graph
    for op in (Dense(units=32), KINDS["relu"]()):
        deeper = insert(deeper, op, Wire(deeper[last].inputs[0], last), (0, 0))
    yield "another layer", design.replace(graph=deeper), None, False


def best_candidates(run):
    """The least training error of any candidate, and of any that leaves the graph as it is."""
    own, best = errors(run), {True: (np.inf, ""), False: (np.inf, "")}
    for name, design, weights, is_same in candidates(run):
        if min(best.values())[0] < reference(run.design.source)[0] + 0.02:
            break  # no other could do notably better
        is_change = weights is not None or design != run.design
        if is_change and (found := long_run(design, weights)) is not None and found[1] < own[1]:
            best[is_same] = min(best[is_same], (float(found[0]), name))
    return min(best.values()), best[True]


def state_of(run):
    gaps = errors(run) - reference(run.design.source)
    is_stalled = run.halt == "diverged" or (gaps > STALLED).all()
    return "stalled" if is_stalled else "healthy" if gaps[1] < HEALTHY else "between"


def judged(name, number, folder):
    """One drawn network's row of results. The long runs are kept in the folder, if there is one."""
    file = folder and Path(folder, f"{name} {number}.json")
    known = json.loads(file.read_text()) if file and file.exists() else {}
    if known.get("state") == "between":
        return known
    with using_cores(1):
        data = dataset_of(design := drawn(name, number))
        run = Run(design, data).finish()
        row = known or {"state": state_of(run), "error": min(1.0, float(errors(run)[0]))}
        if row["state"] == "stalled" and not known:
            row["best"], row["same"] = best_candidates(run)
        if file:
            file.write_text(json.dumps(row))
        if row["state"] == "between":
            return row
        started, first = time.process_time(), None
        for diagnosis in Diagnoser().examine(run, data):
            if first is None and diagnosis.findings:
                first = time.process_time() - started
        row["seconds"], finding = (first, time.process_time() - started), diagnosis.findings[0]
        row |= {"number": number, "cause": finding.cause, "is_fault": finding.is_fault}
        row |= {"message": f"{design.source.title}: {finding.message}", "fixed": row["error"]}
        if finding.fix and row["state"] == "stalled":
            row["fixed"] = float(errors(fixed_run(finding.fix, run, data).finish())[0])
    return row


def verdicts(row):
    """For each measure that applies to a row, whether it holds."""
    if row["state"] == "healthy":
        return {"False alarms on healthy runs": row["is_fault"]}
    half = (row["error"] + row["best"][0]) / 2
    found = {"“Unclear”, or no cause named": row["cause"] in ("unclear", "converged")}
    if row["error"] - row["best"][0] > STALLED:
        found["The offered fix halves the gap to the best candidate"] = row["fixed"] <= half
        # The same network fits if it gets halfway to the best known, which may be the fix.
        if row["same"][0] <= min(half, (row["error"] + row["fixed"]) / 2):
            found["“Too small”, where the same network can fit"] = row["cause"] == "too_small"
            found["“Hard to train”, with a larger network as the fix"] = (
                row["cause"] == "hard_to_train"
            )
    return found


def score(name, folder):
    rows, numbers = [], count()
    with Parallel(-1, batch_size=1) as parallel:
        while (lacking := STALLS[name] - sum(row["state"] == "stalled" for row in rows)) > 0:
            rows += parallel(
                delayed(judged)(name, n, folder) for n in islice(numbers, max(8, 2 * lacking))
            )
    applies, holds = Counter(), Counter()
    for row in (row for row in rows if row["state"] != "between"):
        for measure, is_so in verdicts(row).items():
            applies[measure] += 1
            holds[measure] += is_so
            if "--misses" in sys.argv and is_so != measure.startswith("The offered"):
                figures = {
                    key: row.get(key) for key in ("number", "error", "fixed", "best", "same")
                }
                print(
                    measure[:12],
                    json.dumps(
                        json.loads(json.dumps(figures), parse_float=lambda x: round(float(x), 2))
                    ),
                    row["message"],
                )
    stalls = [row for row in rows if row["state"] == "stalled"]
    print(f"### {name.capitalize()} set: {len(stalls)} stalls among {len(rows)} networks\n")
    print_table(["", "Runs", "Of those"], [[m, n, share(holds[m], n)] for m, n in applies.items()])
    seconds = np.quantile([row["seconds"] for row in stalls], [0.5, 0.9], axis=0).T
    print_table(
        ["Seconds", "Median", "90%"],
        [
            [words, *each.round(1)]
            for words, each in zip(["First verdict", "Last"], seconds, strict=True)
        ],
    )
    print(dict(Counter(row["cause"] for row in stalls).most_common()))


def states_at_both_rates(number):
    """For each rate: whether the run stalls, whether another rate avoids that, and its error."""
    design = drawn("held-out", 10_000 + number)  # apart from those that judge the diagnosis

    @cache
    def run_at(rate):
        settings = TrainingSettings(seed=number, learning_rate=rate)
        return Run(design.replace(training=settings), dataset_of(design)).finish()

    def stalls_at(rate):
        return state_of(run_at(rate)) == "stalled"

    with using_cores(1):
        return [
            (
                stalls_at(rate),
                stalls_at(rate) and not all(map(stalls_at, RATES)),
                errors(run_at(rate))[1],
            )
            for rate in RATES[:2]
        ]


def rates(networks=150):
    """The same networks at the defaults, and with the rate fixed at what large networks get."""
    found = np.array(Parallel(-1)(map(delayed(states_at_both_rates), range(networks))))
    rows = [
        [title, int(stalls), int(avoidable), f"{error / networks:.3f}"]
        for title, (stalls, avoidable, error) in zip(
            ["0.002", "Automatic"], found.sum(0), strict=True
        )
    ]
    titles = f"Stalls among {networks}", "That another rate avoids", "Mean validation error"
    print_table(["Rate", *titles], rows)


if __name__ == "__main__":
    from tests.benchmarks import stalls  # so that worker processes can import its functions

    cache_folder = sys.argv[sys.argv.index("--cache") + 1] if "--cache" in sys.argv else None
    for wanted in [x for x in (*STALLS, "rates") if x in sys.argv] or (*STALLS, "rates"):
        stalls.rates() if wanted == "rates" else stalls.score(wanted, cache_folder)
