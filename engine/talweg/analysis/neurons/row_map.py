"""The rows as points in the space of one layer, seen in two dimensions."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.drawing import Range, components, padded_range
from talweg.analysis.images import pictures_at, shades
from talweg.data import Dataset, Part
from talweg.network import Plan
from talweg.network.expansion import is_inner
from talweg.network.kinds import Neurons
from talweg.progress import Progress
from talweg.runtime.program import rows_for
from talweg.training import Model
from talweg.values import Array

_MOST_ROWS, _MOST_VALUES, _WIDEST = 800, 8_000_000, 50_000
_KEPT_FOR_NEIGHBORS, _FEWEST_FOR_NEIGHBORS = 30, 10  # components, and rows
_MOST_CELLS, _MOST_CHARACTERS = 8, 400


@dataclass(frozen=True, eq=False)
class RowMap:
    """Some of the rows that are no test rows, each with a place."""

    part: Part
    places: Array  # (rows, 2)
    axes: tuple[str, str]
    classes: tuple[str, ...]  # of the table's first target
    marks: Array  # (rows,) its class indexes, or its amounts from 0 to 1

    @property
    def ranges(self) -> list[Range]:
        """What the two axes must show."""
        return [padded_range(axis, 0.06) for axis in self.places.T]

    def nearest(self, x: float, y: float) -> int:
        """The position of the row nearest to a point, with each axis measured by its range."""
        gaps = (self.places - (x, y)) / np.ptp(self.ranges, axis=1)
        return int(np.vecdot(gaps, gaps).argmin())

    def columns(self) -> dict[str, Array]:
        """The map's numbers, for export."""
        marks = np.array(self.classes, object)[self.marks] if self.classes else self.marks
        places = dict(zip(self.axes, self.places.T, strict=True))
        return {"row": self.part.rows + 1, **places, "target": marks}


def layers_to_map(plan: Plan) -> dict[int, str]:
    """The nodes whose values can be mapped, with their labels. The most telling comes first.

    That is a layer of two units, or else what the last layer gets.
    """
    own = {
        node.id: node
        for node in plan.nodes
        if node.op.has_output and not is_inner(node.id) and plan.widths[node.id] <= _WIDEST
    }
    ends = plan.graph.upstream([plan.heads[0].source])
    layers = [node for node in own.values() if isinstance(node.op, Neurons) and node.id in ends]
    necks = [node.id for node in layers[:-1] if plan.widths[node.id] == 2]
    first = [*necks[:1], *(i for node in layers[-1:] for i in node.inputs)]
    # Where all layers are too wide, the last will do.
    return {i: plan.graph.labels[i] for i in (*first, *own) if i in own} or {
        head.source: plan.graph.labels[head.source] for head in plan.heads
    }


def row_map(
    model: Model, dataset: Dataset, node: int, progress: Progress, *, by_neighbors: bool = False
) -> RowMap:
    """Maps some rows by their first two principal components, or with t-SNE `by_neighbors`."""
    plan, code = model.plan, dataset.encoder.targets[0]
    most = min(_MOST_ROWS, _MOST_VALUES // plan.widths[node])
    part = dataset.pool.subsample(min(most, 4 * rows_for(plan)) if plan.has_large_rows else most)
    values = np.nan_to_num(model.quick.outputs(part.inputs, progress, [node])[0].T).astype(float)
    values = values.clip(-1e30, 1e30)
    if values.shape[1] == 2 and not by_neighbors:
        places, axes = values, ("unit 1", "unit 2")
    elif by_neighbors and len(part) >= _FEWEST_FOR_NEIGHBORS and values.std(0).any():
        places, axes = (
            _by_neighbors(components(values, _KEPT_FOR_NEIGHBORS)),
            ("t-SNE 1", "t-SNE 2"),
        )
    else:
        places, axes = components(values, 2), ("component 1", "component 2")
    marks = part.targets[code.column] if not code.tokens else np.zeros(len(part))
    marks = np.nan_to_num(marks[:, 0]) if code.horizon else marks
    return RowMap(part, places, axes, code.classes, marks if code.classes else shades(marks))


def _by_neighbors(values: Array) -> Array:
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "openmp"):
        embedding = TSNE(perplexity=min(30, len(values) / 4), max_iter=500, random_state=0)
        return np.asarray(embedding.fit_transform(values), float)


def row_in_brief(dataset: Dataset, part: Part, position: int) -> tuple[str, Array | None]:
    """A row's target and some of its cells in words, and its picture if it is one."""
    table, encoder, row = dataset.table, dataset.encoder, int(part.rows[position])
    shown = sorted(encoder.inputs, key=lambda code: not code.is_text)[:_MOST_CELLS]
    names = [encoder.targets[0].column, *(n for c in shown for n in c.columns_read)]
    names = names[:1] if encoder.takes_pictures else names
    cells = (f"{name}: {table.column(name).cell(row)[:_MOST_CHARACTERS]}" for name in names)
    pictures = (
        pictures_at(dataset, part, np.array([position])) if encoder.takes_pictures else [None]
    )
    return "\n".join([f"Row {row + 1:,}", *cells]), pictures[0]
