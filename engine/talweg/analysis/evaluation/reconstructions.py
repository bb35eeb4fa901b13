"""What an autoencoder makes of some rows, and where its narrowest layer puts them."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.drawing import Range, padded_range
from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.images import pictures_of, shades
from talweg.data import Dataset
from talweg.progress import Progress, no_progress
from talweg.runtime.program import rows_for
from talweg.training import Model
from talweg.values import Array

_SHOWN = 16


@dataclass(frozen=True, eq=False)
class Reconstructions:
    """An autoencoder's reconstructions of the validation rows, or else of the training rows."""

    part: str
    score: str
    originals: Array  # as from `pictures_of`
    rebuilt: Array
    layer: str  # the name of a layer of two units, if there is one
    places: Array  # (rows, 2) in that layer
    ranges: tuple[Range, ...]
    classes: tuple[str, ...]  # of the table's own target
    marks: Array  # (rows,) its class indexes, or its amounts from 0 to 1

    def columns(self) -> dict[str, Array]:
        """The map's numbers, for export."""
        marks = np.array(self.classes, object)[self.marks] if self.classes else self.marks
        return {"unit 1": self.places[:, 0], "unit 2": self.places[:, 1], "target": marks}


def reconstructions(
    dataset: Dataset, model: Model, progress: Progress = no_progress
) -> Reconstructions:
    """Computes the reconstructions, for a model whose first Output has the input as its target."""
    plan, code = model.plan, dataset.encoder.targets[0]
    name = "validation" if len(dataset.validation) else "train"
    part = getattr(dataset, name).subsample(4 * rows_for(plan) if plan.is_spatial else 800)
    ends = {head.source for head in plan.heads}
    necks = [i for i in plan.neurons if plan.widths[i] == 2 and i not in ends][:1]
    values = model.outputs(part.inputs, progress, [*(head.source for head in plan.heads), *necks])
    answer, marks = model.decoded(values[: len(plan.heads)])[0], part.targets[code.column]
    truth, shown = truth_of(answer.code, part), slice(None, None, -(-len(part) // _SHOWN))
    places = np.nan_to_num(values[-1].T) if necks else np.zeros((len(part), 2))
    return Reconstructions(
        name,
        Scored.on(answer, dataset, part).headline,
        pictures_of(dataset.encoder, truth[shown]),
        pictures_of(dataset.encoder, answer.values[shown]),
        plan.graph.labels[necks[0]] if necks else "",
        places,
        tuple(padded_range(axis, 0.06) for axis in places.T),
        code.classes,
        marks if code.classes else shades(marks),
    )
