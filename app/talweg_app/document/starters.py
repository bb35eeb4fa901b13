"""The projects that a window starts from."""

from talweg.data import Generated
from talweg.files import Project
from talweg.network.templates import multilayer
from talweg.training import Design, TrainingSettings


def example() -> Project:
    """Few, noisy rows and room to overfit, so that the two curves part."""
    return Project(
        Design(
            graph=multilayer([16, 16], "tanh", classify=True),
            source=Generated(name="spirals", rows=300, noise=0.35),
            training=TrainingSettings(learning_rate=0.01),
        )
    )


def blank() -> Project:
    """The least that trains: a linear model."""
    return Project(
        Design(graph=multilayer([], "tanh", classify=True), source=Generated(name="moons"))
    )
