"""Moves weights between a pretrained model and the unfrozen blocks of a run."""

from collections.abc import Iterator

import numpy as np

from talweg.data import Encoder
from talweg.network import Plan
from talweg.network.expansion import is_inner
from talweg.network.kinds.normalization import EPSILON
from talweg.network.pretrained import FINAL_NORM, name_in_block, name_of_scaling
from talweg.pretrained.encodings import PretrainedEncoding
from talweg.pretrained.frozen_pass import block_plan, frozen_pass, write_layers
from talweg.values import Array


def load_unfrozen(plan: Plan, encoder: Encoder, weights: Array) -> None:
    """Starts any unfrozen blocks at the model's own weights. `weights` are (members, size)."""
    inner = [node_id for node_id in plan.layers if is_inner(node_id)]
    for code in _tuned(encoder) if inner else ():
        model, backbone = frozen_pass(code.model), code.backbone
        layers = {
            name_in_block(name, block): arrays
            for block in range(backbone.blocks - code.unfrozen, backbone.blocks)
            for name, arrays in model.layers_of(block).items()
        }
        if backbone.takes_pictures:
            layers[FINAL_NORM] = model.transformer.arrays_of("layernorm")
        for place, center in enumerate(np.reshape(code.center, (2, -1))):
            variance = np.array(code.scales[place] ** 2 - EPSILON)
            layers[name_of_scaling(place)] = {"running_mean": center, "running_var": variance}
        write_layers(plan, weights, layers, inner)


def blocks_in_use(code: PretrainedEncoding, plan: Plan, weights: Array) -> Array:
    """The weights of all the model's blocks, (blocks, size), with those that a run has tuned."""
    blocks = frozen_pass(code.model).blocks
    tuned = {plan.graph[i].name: plan.parameters_of(i, weights) for i in plan.layers if is_inner(i)}
    if not (tuned and code.unfrozen):
        return blocks
    (own, ids), blocks = block_plan(code.backbone, 1), blocks.copy()
    for block, vector in enumerate(blocks):
        names = (own.graph[i].name for i in ids)
        write_layers(own, vector, {n: tuned.get(name_in_block(n, block), {}) for n in names}, ids)
    return blocks


def _tuned(encoder: Encoder) -> Iterator[PretrainedEncoding]:
    return (c for c in encoder.inputs if isinstance(c, PretrainedEncoding) and c.unfrozen)
