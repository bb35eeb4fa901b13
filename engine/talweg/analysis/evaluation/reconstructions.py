"""What an autoencoder makes of some rows."""

from dataclasses import dataclass

from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.images import pictures_of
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


def reconstructions(
    dataset: Dataset, model: Model, progress: Progress = no_progress
) -> Reconstructions:
    """Computes the reconstructions, for a model whose first Output has the input as its target."""
    plan = model.plan
    name = "validation" if len(dataset.validation) else "train"
    part = getattr(dataset, name).subsample(4 * rows_for(plan) if plan.is_spatial else 800)
    answer = model.answers(part.inputs, progress)[0]
    truth, shown = truth_of(answer.code, part), slice(None, None, -(-len(part) // _SHOWN))
    return Reconstructions(
        name,
        Scored.on(answer, dataset, part).headline,
        pictures_of(dataset.encoder, truth[shown]),
        pictures_of(dataset.encoder, answer.values[shown]),
    )
