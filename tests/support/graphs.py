"""Graphs for tests. They follow the registry, so a new kind of node appears in them at once."""

import random

import numpy as np

from talweg.api.layers import Layer, graph_of
from talweg.errors import GraphError
from talweg.network import Graph
from talweg.network.axes import PictureShape
from talweg.network.kinds import KINDS, Dense, Input, Output, Sigmoid, Softmax
from talweg.network.templates import chain

SEQUENCE_KINDS = [name for name, kind in KINDS.items() if kind.section == "Sequences"]
EVERY_KIND = [n for n, kind in KINDS.items() if kind().has_both_ports and n not in SEQUENCE_KINDS]
PICTURE_KINDS = [name for name in EVERY_KIND if KINDS[name].section == "Pictures"]
INNER_KINDS = [name for name in EVERY_KIND if name not in PICTURE_KINDS]

# Stands in for the data's width, so that one graph fits any data.
_INPUT_WIDTH = 1000


class Builder:
    """Adds nodes one at a time, each wired to the given ones."""

    def __init__(self):
        self.graph = Graph()
        self.widths = {}
        self.input = self.add(Input())

    def add(self, op, *inputs):
        node_id = self.graph.next_id
        self.graph = self.graph.add(op, (150 * node_id, 0)).update(node_id, inputs=inputs)
        given = [(self.widths[i],) for i in inputs]
        self.widths[node_id] = op.shape(given)[0] if given else _INPUT_WIDTH
        return node_id

    def dense(self, source, units, **settings):
        return self.add(Dense(units=units, follow_data=False, **settings), source)

    def end(self, source, last=None, **output):
        """A Dense that follows the data, an optional activation, and an Output."""
        source = self.add(Dense(), source)
        return self.add(Output(**output), source if last is None else self.add(last, source))


def random_weights(plan, seed=0, spread=0.5):
    """Running variances must be positive."""
    weights = np.random.default_rng(seed).normal(0, spread, plan.size)
    weights[plan.statistics] = 0.5 + np.abs(weights[plan.statistics])
    return weights


def _shared_layers(x):
    """A Dense, a Batch norm and a formula's letter, each used twice."""
    first = x.then("dense", units=3).then("tanh").then("dense", units=3)
    letter = (norm := first.then("batch_norm")).then("formula")
    again = letter.then("dense", shares=first).then("batch_norm", shares=norm)
    return again.then("formula", shares=letter)


def _shared_filters(x):
    maps = x.then("dense", units=18).then("reshape", channels=2, height=3)
    first = maps.then("convolution", units=2, kernel=3, padding=1)
    return first.then("tanh").then("convolution", shares=first)


STRUCTURED = {
    "repeats": lambda x: x.then("dense", units=3).then("residual", times=3, width=4),
    "shared_repeats": lambda x: x.then("dense", units=3).then("residual", times=3, shared=True),
    "shared_layers": _shared_layers,
    "shared_filters": _shared_filters,
}
EVERY_CASE = [*EVERY_KIND, *STRUCTURED]


def graph_around(name):
    """One node of a kind, or one of `STRUCTURED`, with weights before it and after it."""
    if name in STRUCTURED:
        return graph_of(STRUCTURED[name](Layer("input")).then("dense").then("output"))
    build, op = Builder(), KINDS[name]()
    if name in PICTURE_KINDS:
        maps = KINDS["reshape"](channels=2, height=3)
        return chain(
            [
                Input(),
                Dense(units=30),
                maps,
                op if name != "reshape" else maps.replace(height=5),
                Dense(),
                Output(),
            ]
        )
    count = op.min_inputs if op.max_inputs else op.min_inputs + 1
    build.end(build.add(op, *(build.dense(build.input, 3) for _ in range(count))))
    return build.graph


def random_graph(seed, classes=(), numbers=(), kinds=INNER_KINDS):
    """A branching graph with each of the kinds, and an Output for each target.

    `classes` and `numbers` name the target columns. With neither, the one Output takes the
    default target and squared error, which suits any data.
    """
    choose, build = random.Random(seed), Builder()
    widths = build.widths
    build.dense(build.input, choose.randint(2, 4))
    for name in choose.sample(list(kinds), len(kinds)):
        op, first = KINDS[name](), choose.choice(list(widths))
        if isinstance(op, Dense):
            build.dense(first, choose.randint(2, 4), frozen=choose.random() < 0.3)
            continue
        needs_known_width = name in ("softmax", "layer_norm", "number_embedding") or (
            op.min_inputs > 1 and op.keeps_width
        )
        if needs_known_width and widths[first] >= _INPUT_WIDTH:
            first = build.dense(first, choose.randint(2, 4))
        op = op.replace(bins=2, waves=1) if name == "number_embedding" else op
        inputs = [first]
        for _ in range(op.min_inputs - 1 + (op.max_inputs is None and choose.random() < 0.5)):
            free = [i for i in widths if i not in inputs]
            fitting = [i for i in free if widths[i] == widths[first] or not op.keeps_width]
            if not fitting:
                fitting = [build.dense(choose.choice(list(widths)), widths[first])]
            inputs.append(choose.choice(fitting))
        build.add(op, *inputs)
    loose = [i for i, fed in build.graph.consumers.items() if not fed]
    trunk = loose[0] if len(loose) == 1 else build.add(KINDS["concatenate"](), *loose)
    for name in classes:
        build.end(trunk, choose.choice([Softmax(), Sigmoid()]), targets=(name,))
    if numbers or not classes:
        build.end(trunk, targets=tuple(numbers), weight=0.5 if classes else 1)
    return build.graph


def random_picture_graph(seed, picture):
    """A branching graph with every kind for pictures, at odd sizes and strides."""
    choose, graph, shapes = random.Random(seed), Graph().add(Input()), {1: PictureShape(*picture)}

    def add(op, *inputs):
        nonlocal graph
        shapes[graph.next_id] = op.shape([shapes[i] for i in inputs])
        graph = graph.add(op).update(graph.next_id, inputs=inputs)
        return graph.next_id - 1

    others = ["batch_norm", "batch_norm", "tanh", "silu", "relu", "dropout", "layer_norm", "add"]
    waiting = [*PICTURE_KINDS, *["convolution"] * 3, *others, "concatenate", "multiply"]
    choose.shuffle(waiting)
    while waiting:
        op = KINDS[waiting[-1]]()
        first = choose.choice([i for i, shape in shapes.items() if shape[1:]][-3:])
        inputs, numbers = [first], {"units": (1, 3), "kernel": (1, 4), "stride": (1, 3)}
        numbers |= {"padding": (0, 2), "size": (2, 3)}
        op = op.replace(**{n: choose.randint(*x) for n, x in numbers.items() if hasattr(op, n)})
        if op.min_inputs > 1:
            inputs.append(add(KINDS["convolution"](units=shapes[first][0]), first))
        elif op.kind == "reshape":
            inputs, op = [add(Dense(units=70), first)], op.replace(channels=2, height=5)
        try:
            add(op, *inputs)
            waiting.pop()
        except GraphError:  # the maps have become too small
            add(KINDS["upsample"](), first)
    loose = [add(KINDS["flatten"](), i) for i, fed in graph.consumers.items() if not fed]
    trunk = add(KINDS["concatenate"](), *loose) if loose[1:] else loose[0]
    add(Output(), add(Softmax(), add(Dense(), add(KINDS["tanh"](), add(Dense(units=3), trunk)))))
    return graph
