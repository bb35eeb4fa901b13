"""Small sets of sequences of unequal lengths, and a network for each way of using them."""

from functools import cache

import numpy as np

from talweg.api.layers import Layer, graph_of
from talweg.data import DataSettings, Generated, prepare, table_from
from talweg.data.readers.characters import text_table
from talweg.network.kinds import KINDS
from talweg.runtime.examples import Examples
from talweg.training import Design, TrainingSettings
from tests.support.graphs import INNER_KINDS

WORDS = [a + b + c for a in ("b", "st", "pl") for b in ("a", "oo", "ei") for c in ("", "t", "nd")]


def waves(rows=24, steps=5, units=4):
    """NaN stands past each row's end."""
    random = np.random.default_rng(0)
    x = random.integers(-16, 16, (rows, steps, units)) / 8
    x[np.arange(steps) >= random.integers(1, steps + 1, (rows, 1))] = np.nan
    x[0] = 0.5
    return {"X": x, "y": random.normal(size=rows)}


@cache
def numbers():
    return prepare(table_from(waves()), DataSettings(sequences=True), ("y",))


@cache
def words():
    return prepare(text_table("words", "\n".join(WORDS), "lines"), DataSettings(), ("next",))


def ended(body, pool="step_mean"):
    return graph_of(body.then(pool).then("dense").then("output"))


def loop_around(name):
    """A cell of one's own, with a kind between its layer and its State."""
    x, op = Layer("input"), KINDS[name]()
    state = x.then("dense", units=3).then("state")
    both = x.then("concatenate", state)
    given = [both.then("dense", units=3) for _ in range(op.min_inputs)]
    graph = ended(Layer(name, *given).then("dense", units=3).then("tanh", name="New"))
    ids = {label: i for i, label in graph.labels.items()}
    return graph.update(ids["State"], inputs=(ids["New"],)).remove([2])


def _writer(body):
    return graph_of(body.then("dense").then("softmax").then("output"))


def _shared_cell(x):
    return ended(x.then("dense", units=3).then("gru", units=3, times=2, shared=True))


_TRANSFORMER = {"times": 2, "heads": 2, "hidden_units": 5}
OF_NUMBERS = {
    "rnn": lambda x: ended(x.then("rnn", units=3), "last_step"),
    "gru": lambda x: ended(x.then("gru", units=3).then("gru", units=2)),
    "lstm": lambda x: ended(x.then("lstm", units=3), "last_step"),
    "shared_loops": _shared_cell,
    "attention": lambda x: ended(x.then("positions").then("transformer", **_TRANSFORMER)),
    "convolution": lambda x: ended(x.then("time_convolution", units=3).then("batch_norm")),
    "flat": lambda x: ended(x.then("dense", units=2).then("tanh"), "flatten"),
    "loop_and_attention": lambda x: ended(x.then("rnn", units=4).then("attention", heads=2)),
}
OF_WORDS = {
    "writing_loop": lambda x: _writer(x.then("token_embedding", size=3).then("gru", units=3)),
    "one_hot_loop": lambda x: _writer(x.then("rnn", units=3)),
    "gpt": lambda x: _writer(
        x.then("token_embedding", size=4).then("positions").then("transformer", **_TRANSFORMER)
    ),
}
CASES = [*OF_NUMBERS, *OF_WORDS]
_NOT_IN_LOOPS = "batch_norm", "flatten", "number_embedding", "category_embedding"
IN_LOOPS = [name for name in INNER_KINDS if name not in _NOT_IN_LOOPS]


def case(name, **training):
    """The design and the data of one of `CASES`, or of a loop around one of `IN_LOOPS`."""
    build = (OF_NUMBERS | OF_WORDS).get(name)
    return design_for(build(Layer("input")) if build else loop_around(name), **training), (
        words() if name in OF_WORDS else numbers()
    )


def design_for(graph, **training):
    settings = TrainingSettings(**{"epochs": 3, "batch_size": 8} | training)
    return Design(graph=graph, source=Generated(name="adding"), training=settings)


def plan_and_rows(design, dataset):
    plan = design.plan(dataset.encoder)
    return plan, Examples.of(plan, dataset, dataset.train)
