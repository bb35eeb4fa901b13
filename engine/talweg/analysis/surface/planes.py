"""Planes through weight space, on which the error can be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from talweg.analysis.health.curvature import Curvature
from talweg.network.plan import Plan, Weight
from talweg.training.history import Checkpoint
from talweg.values import Array

_MOST_FITTED = 48  # checkpoints that decide the principal directions


@dataclass(frozen=True, eq=False)
class Plane:
    """The weights origin + a · axes[0] + b · axes[1], in float64."""

    origin: Array  # (size,)
    axes: Array  # (2, size)
    labels: tuple[str, str]

    def weights_at(self, a: float, b: float) -> Array:
        """The flat weights, (size,), at coordinates a and b."""
        weights: Array = self.origin + a * self.axes[0] + b * self.axes[1]
        return weights

    def project(self, path: Sequence[Checkpoint]) -> tuple[Array, float]:
        """The nearest (a, b) to each checkpoint, and the share of the path's variance kept."""
        gram = self.axes @ self.axes.T
        inverse = np.linalg.pinv(gram)
        places, squares, total = np.empty((len(path), 2)), 0.0, np.zeros_like(self.origin)
        for index, point in enumerate(path):  # one at a time: a stack in float64 can be huge
            moved = point.vector - path[0].vector.astype(np.float64)
            places[index] = self.axes @ moved
            squares += moved @ moved
            total += moved
        places = (places + self.axes @ (path[0].vector - self.origin)) @ inverse
        variance = squares - total @ total / len(path)
        centered = places - places.mean(0)
        kept = float(np.sum(centered @ gram * centered))
        return places, min(1.0, kept / variance) if variance > 0 else 1.0


def path_plane(path: Sequence[Checkpoint], through: Array) -> Plane:
    """The plane through some weights that lies nearest to a path, or to several end to end.

    The path starts to the left of its middle and above it, so a run always faces the same way.
    """
    origin = through.astype(np.float64)
    chosen = np.unique(np.linspace(0, len(path) - 1, _MOST_FITTED).round().astype(int))
    offsets = np.stack([path[index].vector for index in chosen]) - origin
    spreads, mixes = np.linalg.eigh(offsets @ offsets.T)
    distinct = spreads[::-1][:2] > 1e-12 * spreads[-1]
    axes = _orthonormal_pair(mixes.T[::-1][:2][distinct] @ offsets, len(origin))
    leanings = axes @ (offsets.mean(0) - offsets[0]) * [1, -1]
    labels = "the way the weights moved most", "sideways drift"
    return Plane(origin, _oriented(axes, leanings, None), labels)


def weights_plane(plan: Plan, through: Array, pair: Sequence[Weight]) -> Plane:
    """The plane spanned by two weights, whose coordinates are those weights' own values."""
    origin, axes = through.astype(np.float64), np.zeros((2, plan.size))
    for axis, weight in zip(axes, pair, strict=True):
        origin[plan.index_of(weight)], axis[plan.index_of(weight)] = 0, 1
    return Plane(origin, axes, (plan.name_of(pair[0]), plan.name_of(pair[1])))


def valid_pair(plan: Plan, wanted: Sequence[Weight]) -> tuple[Weight, Weight]:
    """Two weights that the plan has: the `wanted` ones if possible, and else its first ones.

    They differ unless the plan has only one weight.
    """
    usual = (Weight(node, row, unit) for node in plan.owned for unit in (0, 1) for row in (1, 2, 0))
    found = [each for each in dict.fromkeys([*wanted, *usual]) if plan.index_of(each) is not None]
    return found[0], found[:2][-1]


def random_plane(plan: Plan, through: Array) -> Plane:
    """A plane along two random directions, normalized for each neuron (Li and others, 2018).

    Each neuron's part of a direction is as long as its weights. A neuron whose weights are all zero
    counts as having length 1.
    """
    origin, axes = through.astype(np.float64), np.random.default_rng(0).normal(size=(2, plan.size))
    axes[:, plan.statistics] = 0
    for layer in plan.owned.values():
        lengths, parts = np.linalg.norm(layer.of(origin), axis=0), layer.of(axes)
        parts *= np.where(lengths > 0, lengths, 1) / np.linalg.norm(parts, axis=1, keepdims=True)
    return Plane(origin, axes, ("random direction 1", "random direction 2"))


def curvature_plane(through: Array, curvature: Curvature, before: Plane | None) -> Plane:
    """The plane along the greatest and the least curvature."""
    labels = f"most curved ({curvature.greatest:.3g})", f"least curved ({curvature.least:.2g})"
    axes = _oriented(curvature.directions, curvature.directions.sum(1), before)
    return Plane(through.astype(np.float64), axes, labels)


def _orthonormal_pair(directions: Array, size: int) -> Array:
    """Two orthonormal axes, (2, size), from up to two directions.

    Any that are lacking are random, from a fixed seed.
    """
    pair = list(directions)
    if len(pair) < 2:
        pair.extend(np.random.default_rng(0).normal(size=(2 - len(pair), size)))
    first = pair[0] / np.linalg.norm(pair[0])
    second = pair[1] - (pair[1] @ first) * first
    # A network of one weight has no second direction.
    return np.stack([first, second / (np.linalg.norm(second) or 1)])


def _oriented(axes: Array, leanings: Array, before: Plane | None) -> Array:
    """The axes, flipped to agree with an earlier plane's, or else to make `leanings` positive."""
    if before is not None and before.axes.shape == axes.shape:
        leanings = np.sum(axes * before.axes, axis=1)
    turned: Array = np.where(leanings < 0, -1, 1)[:, None] * axes
    return turned
