"""The error's greatest and least curvature, from Hessian-vector products."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from talweg.compute.parallel import OneBlasThread
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator
from talweg.values import Array

_NUDGE = 1e-8  # so short that it hardly ever crosses the corner of a ReLU
_ASIDE = 1e-5  # zero biases put signals exactly on such corners, so the center moves off them
_MOST_PRODUCTS = 40
_BASIS_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Curvature:
    """Lanczos estimates of the Hessian's extreme eigenvalues. They lie within the true extremes."""

    greatest: float
    least: float
    directions: Array  # (2, size): the unit directions of the greatest and the least curvature


def hessian_product(
    plan: Plan, weights: Array, examples: Examples, progress: Progress = no_progress
) -> Callable[[Array], Array]:
    """v -> H v for E_in over the trainable weights, by differences of the gradient."""
    center = weights[: plan.trainable] + np.random.default_rng(1).normal(0, _ASIDE, plan.trainable)
    trial = weights.astype(np.float64)
    differentiate = Differentiator(plan, trial, examples, progress=progress)

    def gradient(offset: Array) -> Array:
        progress()
        trial[: plan.trainable] = center + offset
        differentiate(examples.rows)
        return differentiate.gradient[: plan.trainable].copy()

    here = gradient(np.zeros(()))

    def product(v: Array) -> Array:
        # The gradient jumps at a corner, which makes the difference on that side huge.
        sides = gradient(_NUDGE * v) - here, here - gradient(-_NUDGE * v)
        calmer: Array = min(sides, key=lambda side: float(side @ side))
        return calmer / _NUDGE

    return product


def curvature_at(
    plan: Plan,
    weights: Array,
    examples: Examples,
    progress: Progress = no_progress,
    decay: Array | None = None,
) -> Curvature:
    """Estimates the greatest and least curvature at these weights, by the Lanczos method.

    `decay` is what weight decay adds to the Hessian's diagonal.
    """
    size = plan.trainable
    most = min(size, max(6, min(_MOST_PRODUCTS, _BASIS_VALUES // size)))
    basis, projected = np.zeros((most, size)), np.zeros((most, most))
    random = np.random.default_rng(0)
    fresh = random.normal(size=size)
    with OneBlasThread(), np.errstate(all="ignore"):
        product = hessian_product(plan, weights, examples, progress)
        for k in range(most):
            length, fresh = np.linalg.norm(fresh), _beyond(basis[:k], fresh)
            # No new direction can be reached from this start.
            if not np.linalg.norm(fresh) > 1e-7 * length:
                fresh = _beyond(basis[:k], random.normal(size=size))
            basis[k] = fresh / np.linalg.norm(fresh)
            fresh = np.nan_to_num(product(basis[k]), posinf=0, neginf=0)
            if decay is not None:
                fresh += decay * basis[k]
            projected[k, : k + 1] = basis[: k + 1] @ fresh
    values, vectors = np.linalg.eigh(projected)  # it reads the lower triangle
    directions = np.zeros((2, plan.size))
    directions[:, :size] = vectors.T[[-1, 0]] @ basis
    return Curvature(float(values[-1]), float(values[0]), directions)


def _beyond(basis: Array, vector: Array) -> Array:
    """The part of a vector orthogonal to a basis. It projects twice, because of rounding."""
    for _ in range(2):
        vector = vector - basis.T @ (basis @ vector)
    return vector
