"""Shorthand for writing lessons."""

import hashlib
from inspect import cleandoc
from typing import Any

from talweg.data import DataSettings, Source, TableFile
from talweg.lessons.schema import Page, Setup
from talweg.network import Graph
from talweg.network.kinds import KINDS, Dense, Input, Kind, Output
from talweg.network.layout.tidying import tidy
from talweg.network.templates import chain
from talweg.training import Design, TrainingSettings

TABLES: dict[str, bytes] = {}
"""The content of each `table`, by checksum."""

ALL_ROWS = DataSettings(validation=0, test=0)
AS_WRITTEN = ALL_ROWS.replace(scale_inputs=False, scale_targets=False)
PLAIN: dict[str, Any] = {"optimizer": "gradient_descent", "momentum": 0, "batches": "all"}


def table(name: str, text: str) -> TableFile:
    """From rows parted by semicolons, and cells by spaces."""
    content = "".join(",".join(row.split()) + "\n" for row in text.split(";")).encode()
    TABLES[checksum := hashlib.sha256(content).hexdigest()] = content
    return TableFile(path=f"{name}.csv", sha256=checksum)


def node(kind: str) -> Kind:
    return KINDS[kind].model_validate({})


def typed(*rows: tuple[float, ...]) -> Dense:
    """The biases come first."""
    return Dense(initial="typed", typed=rows, units=len(rows[0]), follow_data=False)


def network(*parts: Kind | str | int, loss: Any = "auto") -> Graph:
    """A chain, in which a number is a Dense of that many units."""
    ops = [
        Dense(units=part)
        if isinstance(part, int)
        else node(part)
        if isinstance(part, str)
        else part
        for part in parts
    ]
    return tidy(chain([Input(), *ops, Output(loss=loss)]))


def setup(
    name: str, graph: Graph, source: Source, data: DataSettings = ALL_ROWS, **training: Any
) -> Setup:
    settings = TrainingSettings(**{"early_stopping": data.validation > 0, **training})
    if settings.optimizer == "adam" and settings.learning_rate is None:
        settings = settings.replace(learning_rate=0.002)  # slow enough to show its plateaus
    return Setup(name=name, design=Design(graph=graph, source=source, data=data, training=settings))


def page(
    title: str,
    text: str,
    setups: list[Setup],
    figures: str,
    panels: dict[str, Any],
    bars: str = "Settings",
    **more: Any,
) -> Page:
    """`panels` are those to show, each with its options. All else but `bars` is closed."""
    paragraphs = (" ".join(each.split()) for each in cleandoc(text).split("\n\n"))
    return Page(
        title=title,
        text="\n\n".join(paragraphs),
        setups=tuple(setups),
        figures=tuple(figures.split()),
        view={"front": [*bars.split(), *panels], **panels},
        **{"advises": "diagnosis" in figures, **more},
    )
