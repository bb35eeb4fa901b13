"""The weights that a run starts from: fresh ones, or another plan's."""

import numpy as np

from talweg.network.plan import Plan
from talweg.values import Array


def initial_weights(plan: Plan, seed: int) -> Array:
    """The initial weights, (size,) in float64.

    Each layer has its own random stream, so editing one leaves the others alone.
    """
    weights = np.zeros(plan.size)
    for layer in plan.layers.values():
        for each, view in zip(layer.parameters, layer.named(weights).values(), strict=True):
            view[...] = each.start
    for index, node_id in enumerate(sorted(plan.owned, key=lambda i: i not in plan.neurons)):
        layer, random = plan.layers[node_id], np.random.default_rng([seed, 0, index])
        layer.op.initialize(layer.of(weights), random, _suited_rule(plan, node_id))
    return weights


def carry(plan: Plan, weights: Array, other: Plan, others: Array) -> None:
    """Writes the other plan's weights into the layers that both have, over any leading axes."""
    for node_id in reversed(common_layers(plan, other)):  # so that an owner's weights prevail
        for name, view in plan.layers[node_id].named(weights).items():
            view[...] = other.layers[node_id].named(others)[name]


def common_layers(plan: Plan, other: Plan) -> list[int]:
    """The nodes that have the same parameters in both plans."""
    both = (i for i in plan.layers if i in other.layers)
    return [i for i in both if plan.layers[i].parameters == other.layers[i].parameters]


def _suited_rule(plan: Plan, node_id: int) -> str:
    """The initialization rule that suits the first activation after a layer.

    It is "lecun" if there is none before the next layer of neurons.
    """
    graph = plan.graph
    while following := [
        i for i in graph.consumers[node_id] if i in graph.live and graph[i].sources
    ]:
        if (node_id := following[0]) in plan.neurons:
            break
        if rule := graph[node_id].op.suited_initial:
            return rule
    return "lecun"
