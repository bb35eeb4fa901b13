"""The groups that ship with Talweg. `python -m authoring.groups` writes their files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from talweg.files.group_files import save_group
from talweg.network import Graph
from talweg.network.groups.editing import grouped
from talweg.network.groups.library import GROUP_SUFFIX
from talweg.network.groups.links import with_exposed
from talweg.network.kinds import KINDS, Convolution, Dense, Input, Output
from talweg.network.kinds.activations import ReLU
from talweg.network.kinds.joins import Add
from talweg.network.kinds.normalization import BatchNorm, LayerNorm
from talweg.network.kinds.pictures import MaxPool
from talweg.network.kinds.sequences import Attention
from talweg.network.layout.tidying import tidy
from talweg.network.templates import chain

FOLDER = Path(__file__).parents[1] / "talweg_resources" / "groups"


def packed(
    network: Graph, name: str, about: str, exposed: Mapping[str, tuple[list[int], str]]
) -> Graph:
    """All that lies between a network's Input and its Output, as a group."""
    group = network.next_id
    graph = grouped(network, [node.id for node in network.nodes if node.inputs], name)
    for title, (ids, field) in exposed.items():
        graph = with_exposed(graph, ids, field, title)
    return tidy(graph.update(group, op=graph[group].op.replace(about=about)).extract([group]))


def residual_block() -> Graph:
    layers = Dense(units=32), ReLU(), Dense(initial="normal", spread=0.02)
    network = chain([Input(), *layers, Add(), Output()]).connect(1, 5)
    about = "Adds what two layers compute to its own input, so that gradients can skip past them."
    return packed(network, "Residual block", about, {"Width": ([2], "units")})


def convolution_block() -> Graph:
    network = chain([Input(), Convolution(), MaxPool(), BatchNorm(), ReLU(), Output()])
    about = "Finds patterns with a convolution, and halves each side of its maps."
    exposed = {"Filters": ([2], "units"), "Kernel": ([2], "kernel"), "Padding": ([2], "padding")}
    return packed(network, "Conv block", about, exposed | {"Stride": ([2], "stride")})


class Cell:
    """Draws a loop's cell, node by node."""

    def __init__(self) -> None:
        self.graph, self.layers = Graph().add(Input()), list[int]()
        self.x = 1

    def node(self, kind: str, *inputs: int, name: str = "", **settings: Any) -> int:
        new, op = self.graph.next_id, KINDS[kind].model_validate(settings)
        self.graph = self.graph.add(op).update(new, inputs=inputs, name=name)
        return new

    def dense(self, source: int, name: str = "", **settings: Any) -> int:
        usual = {"units": 32, "follow_data": False, "initial": "lecun"}
        self.layers.append(self.node("dense", source, name=name, **usual | settings))
        return self.layers[-1]

    def packed(self, feedback: Mapping[int, int], name: str, about: str) -> Graph:
        """The cell as a group. It hands on what its first State remembers."""
        self.node("output", next(iter(feedback.values())))
        network = self.graph.changed({state: {"inputs": (i,)} for state, i in feedback.items()})
        return packed(network, name, about, {"Units": (self.layers, "units")})


def rnn() -> Graph:
    cell = Cell()
    state = cell.node("state")
    new = cell.node("tanh", cell.dense(cell.node("concatenate", cell.x, state)))
    about = "The simplest loop: a layer that sees each step, and its own last output."
    return cell.packed({state: new}, "RNN", about)


def gru() -> Graph:
    """Cho and others, 2014, in the form that PyTorch has."""
    cell = Cell()
    state = cell.node("state")
    both = cell.node("concatenate", cell.x, state)
    keep = cell.node("sigmoid", cell.dense(both, "Update gate"))
    reset = cell.node("sigmoid", cell.dense(both, "Reset gate"))
    recalled = cell.node("multiply", reset, cell.dense(state, "Recall"))
    candidate = cell.node("tanh", cell.node("add", cell.dense(cell.x, "Candidate"), recalled))
    taken = cell.node("multiply", cell.node("formula", keep, text="1 - s"), candidate)
    new = cell.node("add", cell.node("multiply", keep, state), taken)
    about = "A loop whose gates choose, at each step, how much of its state to keep."
    return cell.packed({state: new}, "GRU", about)


def lstm() -> Graph:
    """Hochreiter and Schmidhuber, 1997. The forget gate starts open, so that memories last."""
    cell = Cell()
    hidden, memory = cell.node("state", name="Hidden state"), cell.node("state", name="Cell state")
    both = cell.node("concatenate", cell.x, hidden)
    forget = cell.node("sigmoid", cell.dense(both, "Forget gate", bias=3))
    take = cell.node("sigmoid", cell.dense(both, "Input gate", bias=-2))
    candidate = cell.node("tanh", cell.dense(both, "Candidate"))
    show = cell.node("sigmoid", cell.dense(both, "Output gate"))
    kept, added = cell.node("multiply", forget, memory), cell.node("multiply", take, candidate)
    new_memory = cell.node("add", kept, added)
    new_hidden = cell.node("multiply", show, cell.node("tanh", new_memory))
    about = "A loop with a memory cell, and gates for what it forgets, takes in and shows."
    return cell.packed({hidden: new_hidden, memory: new_memory}, "LSTM", about)


def transformer() -> Graph:
    """Each half normalizes first, as in GPT-2."""
    attending = LayerNorm(), Attention(), Add()
    thinking = (
        LayerNorm(),
        Dense(units=256, follow_data=False, initial="lecun"),
        ReLU(),
        Dense(),
        Add(),
    )
    network = chain([Input(), *attending, *thinking, Output()]).connect(1, 4).connect(4, 9)
    about = (
        "Each step gathers from the others by attention, and then two layers work on the result."
    )
    exposed = {"Heads": ([3], "heads"), "Causal": ([3], "causal"), "Hidden units": ([6], "units")}
    return packed(network, "Transformer", about, exposed)


GROUPS = {
    "rnn": rnn,
    "gru": gru,
    "lstm": lstm,
    "transformer": transformer,
    "residual": residual_block,
    "conv_block": convolution_block,
}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for key, build in GROUPS.items():
        group = build()
        save_group(group, group.children(None)[0], FOLDER / f"{key}{GROUP_SUFFIX}")
