"""How one value of a feature map comes about, in numbers that can be checked by hand."""

from dataclasses import dataclass

import numpy as np

from talweg.analysis.images import signed_shades
from talweg.analysis.neurons.example import ForwardPass, Patch, Unit
from talweg.values import Array


@dataclass(frozen=True, eq=False)
class Grid:
    """Some numbers, (height, width), with shades that run from 0 to 1, about ½."""

    values: Array
    shades: Array


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """The working for one unit. Only a convolution has a kernel, products and terms."""

    unit: Unit
    title: str  # of its node
    source_title: str
    source: Grid  # the map that it reads, or of several the one that its kernel weighs most
    window: Patch  # on that map. It may reach into the padding
    patch: Grid
    kernel: Grid | None
    products: Grid | None
    terms: tuple[tuple[str, float], ...]  # named, which add up to the result
    result: float
    output: Grid


def _grid(values: Array, reach: float = 0) -> Grid:
    """With a `reach`, the shades are on a scale that holds still as the kernel slides."""
    shades = (0.5 + values / (2 * reach)).clip(0, 1) if reach else signed_shades(values)
    return Grid(values, np.nan_to_num(shades, nan=0.5))


def has_arithmetic(shown: ForwardPass, node_id: int) -> bool:
    """Whether each value of a node comes from one patch of one picture before it."""
    if node_id not in shown.maps:
        return False
    node = shown.model.plan.graph[node_id]
    is_local = node.op.reach((0, 0)) is not None and len(node.inputs) == 1
    is_per_map = node.op.keeps_units or node_id in shown.model.plan.neurons
    return is_local and is_per_map and node.inputs[0] in shown.maps


def arithmetic_of(shown: ForwardPass, unit: Unit) -> Arithmetic:
    """The working for a unit of a node that `has_arithmetic`."""
    plan = shown.model.plan
    node, output = plan.graph[unit.node], shown.maps[unit.node][unit.number]
    maps, channel = shown.maps[node.inputs[0]], unit.number
    down, across = (node.op.reach((at, at)) or (at, at) for at in (unit.y, unit.x))
    patches, result = _patches(maps, (down, across)), float(output[unit.y, unit.x])
    kernel = products = None
    terms: list[tuple[str, float]] = []
    if unit.node in plan.neurons:
        named = plan.layers[unit.node].named(shown.model.vector)
        filters = plan.neurons[unit.node].filters(named["weights"])
        assert filters is not None
        own = filters[unit.number].astype(float)
        channel = int(np.abs(own).sum((1, 2)).argmax())
        reach, each = np.abs(own[channel]).max(), own * patches
        kernel = _grid(own[channel], reach)
        products = _grid(each[channel], reach * np.abs(maps[channel]).max())
        terms.append(("their sum", each[channel].sum()))
        if len(maps) > 1:
            others = f"{len(maps) - 1} other map{'s' * (len(maps) > 2)}"
            terms.append((others, each.sum() - each[channel].sum()))
        terms.append(("bias", float(named["biases"][unit.number])))
    labels = plan.graph.labels
    return Arithmetic(
        unit,
        labels[unit.node],
        labels[node.inputs[0]] + f", map {channel + 1}" * (len(maps) > 1),
        _grid(maps[channel]),
        (down, across),
        _grid(patches[channel], np.abs(maps[channel]).max()),
        kernel,
        products,
        tuple(terms),
        result,
        _grid(output),
    )


def _patches(maps: Array, window: Patch) -> Array:
    """Each map's values under a window, (maps, height, width), with zeros in the padding."""
    (top, bottom), (left, right) = window
    y, x = np.arange(top, bottom + 1)[:, None], np.arange(left, right + 1)
    _, height, width = maps.shape
    is_inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    return np.where(is_inside, maps[:, y.clip(0, height - 1), x.clip(0, width - 1)], 0.0)


def slid(shown: ForwardPass, unit: Unit) -> Unit:
    """The next place on a unit's map, line by line. It passes over the blank background."""
    values = shown.maps[unit.node][unit.number]
    kinds, counts = np.unique(values, return_counts=True)
    places = np.flatnonzero(values != kinds[counts.argmax()])
    places = places if counts.max() > 1 and len(places) else np.arange(values.size)
    later = places[places > unit.y * values.shape[1] + unit.x]
    y, x = divmod(int(later[0] if len(later) else places[0]), values.shape[1])
    return unit._replace(y=y, x=x)
