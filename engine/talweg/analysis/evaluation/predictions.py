"""The picture that best shows what a network predicts, given how many inputs it has."""

import re
from dataclasses import dataclass

import numpy as np

from talweg.analysis.drawing import level_lines, padded_range
from talweg.analysis.evaluation.metrics import truth_of
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.evaluation.sklearn_baselines import kernel_svm
from talweg.data import Dataset, NumberEncoding, Part, TargetEncoding
from talweg.progress import Progress, no_progress
from talweg.training import Model
from talweg.training.predictor import Predictor
from talweg.values import Array

_MOST_POINTS = 1500
_MOST_JUDGED, _WORK = 5000, 3_000_000_000  # rows, and multiplications
_MAP_SIDE = 80
_MOST_UNEVEN = 8  # a plot that is flatter than this would show nothing
_CURVE_POINTS = 240


@dataclass(frozen=True, eq=False)
class Points:
    """Rows in the data's own units."""

    x: Array
    y: Array
    truth: Array


@dataclass(frozen=True, eq=False)
class Scene:
    """Data with one or two numeric inputs, ready to draw before any training."""

    target: TargetEncoding
    codes: tuple[NumberEncoding, ...]
    slices: tuple[slice, ...]  # of an encoded row
    ranges: tuple[tuple[float, float], ...]  # of each input
    truth_range: tuple[float, float]
    train: Points
    validation: Points


@dataclass(frozen=True, eq=False)
class Map:
    """The answers over the plane of two inputs."""

    values: Array  # (y, x, classes) probabilities, or (y, x) numbers
    boundary: Array  # (points, 2), with NaN between lines


@dataclass(frozen=True, eq=False)
class Curve:
    """The answers along one input."""

    x: Array
    y: Array  # (points, lines): the number, or each class's probability


def comparison_columns(scored: Scored) -> dict[str, Array]:
    """The numbers for export: actual beside predicted, or the confusion matrix."""
    if scored.answer.code.tokens:
        return {
            "actual": scored.answer.code.decoded(scored.truth),
            "predicted": scored.answer.spelled,
        }
    if scored.counts is None:
        return {"actual": scored.truth, "predicted": scored.answer.values}
    return confusion_columns(scored.answer.classes, scored.counts)


def confusion_columns(classes: tuple[str, ...], counts: Array) -> dict[str, Array]:
    """A confusion matrix as a table, with a row for each true class."""
    said = zip(classes, counts.T, strict=True)
    return {"true": np.array(classes), **{f"predicted {name}": each for name, each in said}}


def has_like_axes(scene: Scene) -> bool:
    """Whether its two inputs are in the same units, so that they should be drawn to one scale.

    A unit may be written in the cells or end the names. Equal spans suggest one too.
    """
    if len(scene.codes) != 2:
        return False
    spans = [high - low for low, high in scene.ranges]
    names = [re.findall(r"[^\W\d_]+", code.column.lower()) or [""] for code in scene.codes]
    first, second = (code.unit or name[-1] for code, name in zip(scene.codes, names, strict=True))
    is_same = first == second or {first, second} == {"x", "y"}
    return max(spans) < (_MOST_UNEVEN if is_same else 2) * min(spans)


def scene_of(dataset: Dataset) -> Scene | None:
    """The data ready to plot, or None unless the inputs are one or two columns of numbers."""
    encoder = dataset.encoder
    codes = tuple(code for code in encoder.inputs if isinstance(code, NumberEncoding))
    if not len(codes) == len(encoder.inputs) <= 2 or any(code.cycles for code in codes):
        return None
    target = encoder.targets[0]

    def points(part: Part) -> Points:
        rows = _spread_out(len(part), _MOST_POINTS)
        truth = truth_of(target, part)[rows]
        axes = [
            code.from_input(part.inputs[rows, place.start])
            for place, code in zip(encoder.slices, codes, strict=True)
        ]
        height = truth / (len(target.classes) - 1) if target.classes else truth
        return Points(axes[0], axes[1] if len(axes) > 1 else height, truth)

    train, validation = points(dataset.train), points(dataset.validation)
    seen = np.r_[train.x, validation.x], np.r_[train.y, validation.y]
    ranges = tuple(padded_range(values, 0.08) for values in seen[: len(codes)])
    truth_range = padded_range(np.r_[train.truth, validation.truth], 0)
    return Scene(target, codes, encoder.slices, ranges, truth_range, train, validation)


def grid_inputs(scene: Scene, side: int) -> tuple[list[Array], Array]:
    """Ticks along each input, and the encoded inputs of the grid that they span."""
    ticks = [np.linspace(low, high, side) for low, high in scene.ranges]
    inputs = np.zeros((side ** len(ticks), scene.slices[-1].stop))
    inputs[:, 0] = 1
    for place, code, axis in zip(scene.slices, scene.codes, np.meshgrid(*ticks), strict=True):
        inputs[:, place.start] = code.to_input(axis.ravel())
    return ticks, inputs


def fit_over(scene: Scene, model: Predictor, progress: Progress = no_progress) -> Map | Curve:
    """The answers over a grid of the scene's inputs."""
    side = _MAP_SIDE if len(scene.codes) == 2 else _CURVE_POINTS
    ticks, inputs = grid_inputs(scene, side)
    answer = model.answer(scene.target.column, inputs, progress)
    shares = answer.probabilities
    if len(ticks) == 1:
        return Curve(ticks[0], answer.values[:, None] if shares is None else shares)
    if shares is None:
        return Map(answer.values.reshape(side, side), np.empty((0, 2)))
    shares = shares.reshape(side, side, -1)
    lines = []
    for index in np.unique(answer.values)[1:]:  # the first class's border is also the others'
        lead = shares[..., index] - np.delete(shares, index, axis=2).max(2)
        lines.append(level_lines(ticks[0], ticks[1], lead, [0]))
    return Map(shares, np.concatenate([np.empty((0, 2)), *lines]))


def svm_boundary(dataset: Dataset, scene: Scene, progress: Progress = no_progress) -> Array:
    """The boundary of a kernel SVM on the same training rows, as in a `Map`."""
    svm = kernel_svm(dataset, progress)
    fit = fit_over(scene, svm.fit(progress), progress) if svm else None
    return fit.boundary if isinstance(fit, Map) else np.empty((0, 2))


def member_curves(scene: Scene, ensemble: Model, progress: Progress = no_progress) -> list[Curve]:
    """Over one input: the ensemble's own answers, and then those of its first members."""
    found = (fit_over(scene, each, progress) for each in (ensemble, *ensemble.members[:10]))
    return [each for each in found if isinstance(each, Curve)]


def fit_columns(scene: Scene, fit: Map | Curve | None) -> dict[str, Array]:
    """The grid of inputs and the answers over it; before any training, the training points."""
    names, target = [code.column for code in scene.codes], scene.target
    if fit is None:
        points, spelled = scene.train, target.decoded(scene.train.truth)
        return {**dict(zip(names, (points.x, points.y), strict=False)), target.column: spelled}
    values = fit.values if isinstance(fit, Map) else fit.y
    axes = np.meshgrid(*grid_inputs(scene, len(values))[0])
    answers = [f"probability_{name}" for name in target.classes] or ["prediction"]
    names = [f"{name} (input)" if name in answers else name for name in names]
    arrays = *(axis.ravel() for axis in axes), *values.reshape(axes[0].size, -1).T
    return dict(zip([*names, *answers], arrays, strict=True))


def compare(dataset: Dataset, model: Predictor, progress: Progress = no_progress) -> Scored:
    """Scores the first target on at most a few thousand validation rows, or else training rows."""
    part = dataset.validation if len(dataset.validation) else dataset.train
    part = part.on(
        _spread_out(
            len(part),
            int(
                np.clip(_WORK // model.cost, 20 if dataset.encoder.sequence else 200, _MOST_JUDGED)
            ),
        )
    )
    scored = Scored.on(model.answers(part.inputs, progress)[0], dataset, part)
    _ = scored.headline, scored.counts  # so that the GUI thread only looks them up
    return scored


def _spread_out(rows: int, most: int) -> Array | slice:
    return np.linspace(0, rows - 1, most).astype(np.intp) if rows > most else slice(None)
