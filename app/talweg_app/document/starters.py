"""The projects that a window starts from."""

from talweg.data import DataSettings, Generated
from talweg.files import Project
from talweg.network import Graph
from talweg.network.templates import multilayer, switch_task
from talweg.training import Design


def example() -> Project:
    """Few, noisy rows and room to overfit, so that the two curves part.

    Training is left at its defaults, which suit whatever data the user turns to next.
    """
    return Project(
        Design(
            graph=multilayer([16, 16], "relu", classify=True),
            source=Generated(name="spirals", rows=400, noise=0.35),
            data=DataSettings(validation=0.25),
        )
    )


def is_example(design: Design) -> bool:
    """Whether its network and settings are still the example's, on whatever built-in data."""
    original = example().design
    same_settings = (design.data, design.training) == (original.data, original.training)
    classify = any(node.op.kind == "softmax" for node in design.graph.nodes)
    return same_settings and design.graph.essence == _example_graph(classify).essence


def _example_graph(classify: bool) -> Graph:
    graph = example().design.graph
    return graph if classify else switch_task(graph, max(graph.outputs), classify=False)


def blank() -> Project:
    """The least that trains: a linear model."""
    return Project(
        Design(graph=multilayer([], "tanh", classify=True), source=Generated(name="moons"))
    )
