"""One example's forward pass: the activations, and the pixels that decided the prediction."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from talweg.analysis.images import as_images, pictures_of, signed_shades
from talweg.analysis.neurons.diagram import chains_of, weight_pictures
from talweg.compute.parallel import OneBlasThread
from talweg.compute.tape import Tape
from talweg.data import ArrayEncoding, Dataset
from talweg.network import Plan
from talweg.network.axes import PictureShape, Shape
from talweg.network.heads import ClassificationHead
from talweg.network.kinds.base import Span
from talweg.progress import Progress, no_progress
from talweg.runtime.program import Program, chunk_rows, rows_for
from talweg.training import Model
from talweg.training.predictor import Prediction
from talweg.values import Array

_MOST_MAPS, _MOST_UNITS = 64, 1024
_STEPS = 32  # from a blank picture to the example
_EXCITING = 8

Patch = tuple[Span, Span]
"""A rectangle of pixels: its span down, and its span across."""


class Unit(NamedTuple):
    """A unit of a node, or one pixel of one of its maps."""

    node: int
    number: int  # from 0
    y: int = 0
    x: int = 0


@dataclass(frozen=True, eq=False)
class Stage:
    """A node's feature maps, or a layer after its activation. Shades run from 0 to 1, about ½."""

    node: int
    title: str
    shape: Shape
    values: Array  # (some maps, height, width), or (some units, 1, 1)
    shades: Array
    kernels: Array | None  # shades, (maps, kernel, kernel)

    @property
    def has_maps(self) -> bool:
        """Whether each of its units is a whole feature map."""
        return isinstance(self.shape, PictureShape)


@dataclass(frozen=True, eq=False)
class ForwardPass:
    """The activations, the prediction and the pixel attributions for one example."""

    model: Model
    picture: Array | None  # as from `pictures_of`
    stages: tuple[Stage, ...]
    answer: Prediction
    evidence: Array | None  # (height, width) shades: above ½ where a pixel speaks for the answer
    maps: dict[int, Array]  # all the feature maps, (maps, height, width), by node
    rebuilt: Array | None = None  # an autoencoder's reconstruction, in place of `evidence`


def forward_pass(model: Model, row: Array, *, step_by_step: bool = True) -> ForwardPass:
    """Runs one encoded row, (1 + width,), through a model that has a single member.

    Unless `step_by_step`, a convolution makes one stage with its activation and its pooling.
    """
    plan, encoder, stages = model.plan, model.encoder, list[Stage]()
    program = Program(plan, model.vector, 1)
    program.inputs[0] = row
    with OneBlasThread(), np.errstate(all="ignore"):
        program.forward.play()
        for chain in chains_of(plan):
            if chain[0] in plan.readers and encoder.picture and len(chain) == 1:
                continue
            own = [i for i in chain if i in plan.maps and i not in plan.readers]
            if own and step_by_step:
                shown = (i for i in own if not plan.graph[i].op.unsteadiness or i in plan.layers)
                stages += (_stage(model, program, i, i) for i in shown)
            elif not (chain[0] in plan.readers and encoder.picture):
                stages.append(_stage(model, program, chain[0], (own or chain)[-1]))
        maps = {i: program.values[i][:, 0].reshape(shape).copy() for i, shape in plan.maps.items()}
        answer = model.answers(row[None])[0]
        found = ForwardPass(model, None, tuple(stages), answer, None, maps)
        if not encoder.picture:
            return found
        found = replace(found, picture=pictures_of(encoder, row[None, 1:])[0])
        if plan.heads[0].rebuilds:
            return replace(found, rebuilt=pictures_of(encoder, answer.values)[0])
        shares = as_images(contributions(model, row, answer)[None], encoder.picture)[0]
    return replace(found, evidence=signed_shades(shares))


def _stage(model: Model, program: Program, first: int, last: int) -> Stage:
    """The values after the `last` of some nodes, under the name of the `first`."""
    plan, has_maps = model.plan, last in model.plan.maps
    values = program.values[last][:, 0].reshape(plan.maps.get(last, (-1, 1, 1)))
    values = values[: _MOST_MAPS if has_maps else _MOST_UNITS].copy()
    kernels = weight_pictures(plan, model.vector, first, _MOST_MAPS) if has_maps else None
    title = plan.graph.labels[first] + ", pooled" * (plan.widths[last] < plan.widths[first])
    return Stage(last, title, plan.shapes[last], values, signed_shades(values), kernels)


def contributions(model: Model, row: Array, answer: Prediction) -> Array:
    """Each pixel's contribution to the prediction, compared with a blank picture, (width,).

    These are integrated gradients (Sundararajan, Taly and Yan, 2017) of the chosen class's signal
    less the mean signal.
    """
    plan, head, code = model.plan, model.plan.heads[0], model.encoder.inputs[0]
    blank = float(np.median(row[1:]))
    if isinstance(code, ArrayEncoding) and code.background is not None:
        blank = float((code.background - np.asarray(code.center)) / code.scale)
    program, tape = Program(plan, model.vector, _STEPS), Tape(model.weights.dtype)
    program.inputs[:, 1:] = blank + (np.arange(_STEPS)[:, None] + 0.5) / _STEPS * (row[1:] - blank)
    lead = np.eye(head.width)[0]
    if isinstance(head, ClassificationHead):
        lead = head.codebook()[:, answer.values[0]]
        lead = lead - lead.mean() if head.width > 1 else 2 * (lead > 0) - 1
    seed = np.repeat(lead[:, None], _STEPS, 1).astype(tape.dtype)
    gradient = np.zeros_like(model.vector)
    found = program.record_backward(tape, [(head.signal, seed)], gradient, everywhere=True)
    program.forward.play()
    tape.play()
    whole = (i for i, op in plan.readers.items() if op.is_whole and i in found)
    return np.asarray(sum(found[i].output.mean(1) for i in whole) * (row[1:] - blank))


def receptive_field(plan: Plan, unit: Unit) -> Patch:
    """The pixels that a unit can see: its receptive field."""
    _, *sides = plan.shape.picture or (1, 1, 1)
    seen: dict[int, list[Patch]] = {unit.node: [((unit.y, unit.y), (unit.x, unit.x))]}
    found: list[Patch] = []
    for node in reversed(plan.nodes):
        if not (patches := seen.get(node.id)):
            continue
        reached = [(node.op.reach(down), node.op.reach(across)) for down, across in set(patches)]
        own = [(down, across) for down, across in reached if down and across]
        if not own or any(i not in plan.maps for i in (node.id, *node.inputs)):
            return (0, sides[0] - 1), (0, sides[1] - 1)
        found += [] if node.inputs else own
        for source in node.inputs:
            seen.setdefault(source, []).extend(own)
    ends = np.array(found)  # (patches, axis, end)
    low, high = ends[..., 0].min(0).clip(0), np.minimum(ends[..., 1].max(0), np.subtract(sides, 1))
    return (int(low[0]), int(high[0])), (int(low[1]), int(high[1]))


class TopActivation(NamedTuple):
    """A training row that excites a unit, and where."""

    position: int  # among the training rows
    picture: Array
    patch: Patch


class Peaks:
    """How strongly, and where, each of some training rows excites each unit."""

    def __init__(
        self, shown: ForwardPass, dataset: Dataset, progress: Progress = no_progress
    ) -> None:
        self.model, self._dataset, plan = shown.model, dataset, shown.model.plan
        step = math.ceil(len(dataset.train) / (8 * rows_for(plan) if plan.is_spatial else 2000))
        self._rows = np.arange(0, len(dataset.train), step)
        program = Program(plan, shown.model.vector, size := min(len(self._rows), chunk_rows(plan)))
        found: dict[int, list[tuple[Array, Array]]] = {stage.node: [] for stage in shown.stages}
        for start in range(0, len(self._rows), size):
            progress()
            count = len(some := self._rows[start : start + size])
            program.inputs[:count] = dataset.train.inputs[some]
            with OneBlasThread(), np.errstate(all="ignore"):
                program.forward.play()
            for node, peaks in found.items():
                maps = program.values[node].reshape(plan.units[node], -1, size)[..., :count]
                peaks.append((maps.max(1), maps.argmax(1)))
        self._peaks = {
            node: [np.hstack(x) for x in zip(*own, strict=True)] for node, own in found.items()
        }

    def covers(self, shown: ForwardPass) -> bool:
        """Whether it was measured for these weights and these stages."""
        is_same = self.model.weights is shown.model.weights
        return is_same and all(stage.node in self._peaks for stage in shown.stages)

    def top_activations(self, unit: Unit) -> list[TopActivation]:
        """The training rows that activate a unit most, the strongest first."""
        (heights, places), plan = self._peaks[unit.node], self.model.plan
        best = np.argsort(-heights[unit.number], kind="stable")[:_EXCITING]
        pictures = pictures_of(
            self._dataset.encoder, self._dataset.train.inputs[self._rows[best], 1:]
        )
        spots = (divmod(place, plan.shapes[unit.node][-1]) for place in places[unit.number, best])
        return [
            TopActivation(
                int(row), picture, receptive_field(plan, Unit(unit.node, unit.number, *spot))
            )
            for row, picture, spot in zip(self._rows[best], pictures, spots, strict=True)
        ]
