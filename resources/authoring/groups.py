"""The groups that ship with Talweg. `python -m authoring.groups` writes their files."""

from collections.abc import Mapping
from pathlib import Path

from talweg.files.group_files import save_group
from talweg.network import Graph
from talweg.network.groups.editing import grouped
from talweg.network.groups.library import GROUP_SUFFIX
from talweg.network.groups.links import with_exposed
from talweg.network.kinds import Convolution, Dense, Input, Output
from talweg.network.kinds.activations import ReLU
from talweg.network.kinds.joins import Add
from talweg.network.kinds.normalization import BatchNorm
from talweg.network.kinds.pictures import MaxPool
from talweg.network.layout.tidying import tidy
from talweg.network.templates import chain

FOLDER = Path(__file__).parents[1] / "talweg_resources" / "groups"


def packed(network: Graph, name: str, about: str, exposed: Mapping[str, tuple[int, str]]) -> Graph:
    """All that lies between a network's Input and its Output, as a group."""
    group = network.next_id
    graph = grouped(network, [node.id for node in network.nodes if node.inputs], name)
    for title, (node_id, field) in exposed.items():
        graph = with_exposed(graph, [node_id], field, title)
    return tidy(graph.update(group, op=graph[group].op.replace(about=about)).extract([group]))


def residual_block() -> Graph:
    layers = Dense(units=32), ReLU(), Dense(initial="normal", spread=0.02)
    network = chain([Input(), *layers, Add(), Output()]).connect(1, 5)
    about = "Adds what two layers compute to its own input, so that gradients can skip past them."
    return packed(network, "Residual block", about, {"Width": (2, "units")})


def convolution_block() -> Graph:
    network = chain([Input(), Convolution(), MaxPool(), BatchNorm(), ReLU(), Output()])
    about = "Finds patterns with a convolution, and halves each side of its maps."
    exposed = {"Filters": (2, "units"), "Kernel": (2, "kernel"), "Padding": (2, "padding")}
    return packed(network, "Conv block", about, exposed | {"Stride": (2, "stride")})


GROUPS = {"residual": residual_block, "conv_block": convolution_block}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for key, build in GROUPS.items():
        group = build()
        save_group(group, group.children(None)[0], FOLDER / f"{key}{GROUP_SUFFIX}")
