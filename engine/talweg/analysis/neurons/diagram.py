"""A network as columns of neurons: their weights, and each one's response to the inputs."""

import math
from dataclasses import dataclass

import numpy as np

from talweg.analysis.evaluation.predictions import Scene, grid_inputs, scene_of
from talweg.analysis.evaluation.scored import Scored
from talweg.analysis.images import as_images, signed_shades
from talweg.compute.parallel import OneBlasThread
from talweg.data import Dataset
from talweg.network import Plan
from talweg.progress import Progress, no_progress
from talweg.runtime.examples import Examples
from talweg.runtime.objective import error_at
from talweg.runtime.program import Program, chunk_rows, rows_for
from talweg.training import Model
from talweg.values import Array

MOST_DRAWN = 32  # neurons in a stack; a wider one is a strip beside a heat map
_MOST_PICTURES = 64
_HEAT_SIDE = 200
_MAP_SIDE = 28


@dataclass(frozen=True, eq=False)
class NeuronColumn:
    """A node's units, with the activations that follow it. Shades run from 0 to 1, about ½."""

    nodes: tuple[int, ...]
    title: str
    width: int
    depth: int
    sources: tuple[int, ...]  # the stacks that feed it
    skips: tuple[int, ...]  # those of them that also reach it by a longer path
    names: tuple[str, ...]  # of the inputs, classes or targets; empty for hidden units
    matrix: Array | None  # (1 + fan-in, units) of a Dense
    heat: Array | None  # the shades of the matrix, at `heat_places`
    heat_places: tuple[Array, Array]  # its rows and units: all of them, unless they are very many
    responses: Array | None  # shades, (units, y, x) over two inputs or (units, x) over one
    pictures: Array | None  # shades, (some units, height, width), where images feed it
    has_maps: bool  # whether each unit is a whole map


@dataclass(frozen=True, eq=False)
class NeuronDiagram:
    """A model's stacks of neurons, with its training error."""

    model: Model
    stacks: tuple[NeuronColumn, ...]
    error: float
    score: str
    sampled: int | None  # the number of training rows measured, if they are only a sample


def neuron_diagram(
    model: Model, dataset: Dataset, *, balanced: bool = False, progress: Progress = no_progress
) -> NeuronDiagram:
    """Works out the diagram, measuring on a sample of the training rows."""
    plan, scene = model.plan, scene_of(dataset)
    examples = Examples.of(plan, dataset, dataset.train, balanced=balanced).sample(rows_for(plan))
    with OneBlasThread(), np.errstate(all="ignore"):
        responses = responses_of(model, scene) if scene else {}
    error = error_at(plan, model.vector, examples, progress)
    answer = model.answers(examples.inputs[examples.rows], progress)[0]
    score = Scored.on(answer, dataset, dataset.train.on(examples.rows)).headline
    chains, stacks = chains_of(plan), list[NeuronColumn]()
    place = {node: index for index, chain in enumerate(chains) for node in chain}
    for chain in chains:
        progress()
        sources = tuple(place[i] for i in plan.graph[chain[0]].sources)
        has_maps = chain[0] in plan.maps and chain[0] not in plan.readers
        width, has_neurons = plan.widths[chain[0]], chain[0] in plan.neurons
        width = plan.units[chain[0]] if has_maps or chain[0] in plan.sequences else width
        matrix = plan.layers[chain[0]].of(model.vector) if has_neurons else None
        places = _spread(1 if matrix is None else len(matrix)), _spread(width)
        pictures = weight_pictures(plan, model.vector, chain[0], _MOST_PICTURES)
        stacks.append(
            NeuronColumn(
                nodes=chain,
                title=", ".join(plan.graph.labels[i] for i in chain),
                width=width,
                depth=max((stacks[i].depth + 1 for i in sources), default=0),
                sources=sources,
                skips=tuple(place[w.source] for w in plan.graph.skips if w.target == chain[0]),
                names=_names(model, chain) if width <= MOST_DRAWN else (),
                matrix=matrix,
                heat=None if matrix is None else signed_shades(matrix[np.ix_(*places)]),
                heat_places=places,
                responses=responses.get(chain[-1]),
                pictures=pictures,
                has_maps=has_maps,
            )
        )
    sampled = len(examples) if len(examples) < len(dataset.train) else None
    return NeuronDiagram(model, tuple(stacks), error, score, sampled)


def chains_of(plan: Plan) -> list[tuple[int, ...]]:
    """Groups each layer with the unit-wise nodes after it, such as its pooling and activation."""
    graph, chains = plan.graph, dict[int, list[int]]()  # by their last node
    for node in plan.nodes:
        if not node.op.has_output:
            continue
        if joins := node.op.keeps_units:
            before = node.inputs[0]
            forks = len(graph.live.intersection(graph.consumers[before])) > 1
            is_data = chains[before][0] in plan.readers.keys() - plan.layers.keys()
            joins = not forks and not (is_data and node.op.is_activation)
        chains[node.id] = [*(chains.pop(node.inputs[0]) if joins else ()), node.id]
    order = {node.id: index for index, node in enumerate(plan.nodes)}
    return sorted(map(tuple, chains.values()), key=lambda chain: order[chain[0]])


def _names(model: Model, chain: tuple[int, ...]) -> tuple[str, ...]:
    for head in model.plan.heads:
        if head.source == chain[-1] and head.rebuilds:
            return () if chain[0] in model.plan.maps else model.encoder.feature_names
        if head.source == chain[-1]:
            classes = model.encoder.target(head.targets[0]).classes
            if classes and head.width == 1:
                return (f"{head.targets[0]}: {classes[-1]}",)
            return model.encoder.target(head.targets[0]).unit_names or head.targets
    if chain[0] in model.plan.inputs and chain[0] in model.plan.sequences:
        code = model.encoder.sequence
        return (
            model.encoder.tokens.tokens
            if model.encoder.tokens
            else code.layout.channels
            if code
            else ()
        )
    if (op := model.plan.inputs.get(chain[0])) is None or op.indexed:
        return ()
    return tuple(model.encoder.feature_names[position] for position in op.plain)


def weight_pictures(plan: Plan, weights: Array, node_id: int, most: int) -> Array | None:
    """(units, height, width) shades: a layer's kernels, or its weights over the pixels."""
    if node_id not in plan.neurons:
        return None
    own, given = plan.layers[node_id].named(weights)["weights"], plan.graph[node_id].inputs[0]
    if (kernels := plan.neurons[node_id].filters(own[..., :most])) is not None:
        # Of several channels, show the one with the largest weights.
        strongest = np.abs(kernels).sum((2, 3)).argmax(1)
        images = kernels[np.arange(len(kernels)), strongest]
    elif given in plan.maps and not plan.graph.upstream([given]) & plan.neurons.keys():
        images = as_images(own[:, :most].T, plan.maps[given])
    else:
        return None
    return np.stack([signed_shades(image) for image in images])


def responses_of(model: Model, scene: Scene, side: int = _MAP_SIDE) -> dict[int, Array]:
    """For each narrow node, its units' shades over a grid of the one or two inputs."""
    plan, inputs = model.plan, grid_inputs(scene, side)[1]
    if chunk_rows(plan) < len(inputs):
        return {}
    program = Program(plan, model.vector, len(inputs))
    program.inputs[:] = inputs
    program.forward.play()
    found = {}
    for node_id, values in program.values.items():
        if len(values) <= MOST_DRAWN:
            bounded = plan.graph[node_id].op.bounds[1] < math.inf
            reach = 1 if bounded else np.abs(values).max(1, keepdims=True)
            shades = np.nan_to_num(0.5 + values / reach / 2, nan=0.5)
            found[node_id] = shades.reshape(-1, *[side] * len(scene.codes))
    return found


def _spread(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, _HEAT_SIDE)).round().astype(np.intp)
