"""The projects that a window starts from."""

from talweg.data import DataSettings, Generated, Source, task_of
from talweg.data.table import Table
from talweg.files import Project
from talweg.network.templates import multilayer, switch_task
from talweg.training import Design
from talweg.training.job import Job, with_usual_pretrained


def example() -> Project:
    """The example project: few, noisy rows and room to overfit, so that the two curves part.

    Training is left at its defaults, which suit whatever data the user turns to next.
    """
    return Project(
        Design(
            graph=multilayer([16, 16], "relu", classify=True),
            source=Generated(name="spirals", rows=400, noise=0.22),
            data=DataSettings(validation=0.25),
        )
    )


def is_starter(design: Design) -> bool:
    """Whether its network and settings are still the example's or a new file's, on any data."""
    classify = any(node.op.mixes_units for node in design.graph.nodes)
    for original in (example().design, blank().design):
        graph = original.graph
        graph = graph if classify else switch_task(graph, max(graph.outputs), classify=False)
        same_settings = (design.data, design.training) == (original.data, original.training)
        if same_settings and design.graph.structure_key == graph.structure_key:
            return True
    return False


def new_job(source: Source, table: Table) -> Project:
    """A new project for a table, with the likeliest target and a placeholder network."""
    target = Job().usual_target(table, table.likely_target)
    data = Job((target,)).data_settings(table)
    graph = multilayer([128, 64], "relu", classify=task_of(table, data, target) == "classify")
    design = Design(graph=graph, source=source, data=data)
    return Project(with_usual_pretrained(design.with_role(table, target, "target"), table))


def blank() -> Project:
    """A new project with the smallest network that trains: a linear model."""
    return Project(
        Design(graph=multilayer([], "tanh", classify=True), source=Generated(name="moons"))
    )
