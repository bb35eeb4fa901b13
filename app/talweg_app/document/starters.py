"""The projects that a window starts from."""

from talweg.data import DataSettings, Generated
from talweg.files import Project
from talweg.network.templates import multilayer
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


def blank() -> Project:
    """The least that trains: a linear model."""
    return Project(
        Design(graph=multilayer([], "tanh", classify=True), source=Generated(name="moons"))
    )
