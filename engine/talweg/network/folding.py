"""A network that computes the same function in fewer steps, for predicting many rows."""

import numpy as np

from talweg.network.kinds import Dense
from talweg.network.kinds.tabular import Scale
from talweg.network.plan import Plan
from talweg.values import Array


def with_scales_folded(plan: Plan, weights: Array) -> tuple[Plan, Array]:
    """The plan without each Scale that feeds only Dense layers, and weights that make up for it.

    `weights` are (members, size).
    """
    graph = plan.graph
    # Taking a node out would lay its muted wires over live ones.
    muted = {source for node in graph.nodes for source in node.muted}
    fed = {
        node.id: graph.live.intersection(graph.consumers[node.id])
        for node in plan.nodes
        if isinstance(node.op, Scale) and node.id not in muted
    }
    fed = {i: ids for i, ids in fed.items() if all(isinstance(graph[j].op, Dense) for j in ids)}
    if not fed or plan.owners:  # shared weights cannot take one layer's scales
        return plan, weights
    shorter = Plan(graph.without(fed), plan.shape)
    folded = np.empty((len(weights), shorter.size), weights.dtype)
    for node_id in shorter.layers:
        for name, values in shorter.parameters_of(node_id, folded).items():
            values[...] = plan.parameters_of(node_id, weights)[name]
    for scale, layers in fed.items():
        scales = plan.parameters_of(scale, weights)["scales"]
        for node_id in layers:
            shorter.parameters_of(node_id, folded)["weights"] *= scales[..., None]
    return shorter, folded
