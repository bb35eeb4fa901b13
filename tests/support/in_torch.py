"""A plan's forward pass and error, written again from the formulas, in PyTorch."""

import torch
from torch.nn import functional

_OPERATIONS = {
    "tanh": torch.tanh,
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "softmax": lambda s: torch.softmax(s, 1),
    "elu": functional.elu,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gaussian": lambda s: torch.exp(-(s**2)),
    "sine": torch.sin,
    "linear": lambda s: s,
    "dropout": lambda s: s,
    "output": lambda s: s,
    "sign": lambda s: 2 * (s > 0).to(s.dtype) - 1,
    "step": lambda s: (s > 0).to(s.dtype),
    "add": lambda *branches: torch.stack(branches).sum(0),
    "multiply": lambda *branches: torch.stack(branches).prod(0),
    "concatenate": lambda *branches: torch.cat(branches, 1),
}


_ON_MAPS = {
    "max_pool": functional.max_pool2d,
    "average_pool": functional.avg_pool2d,
    "global_pool": lambda maps, _: functional.adaptive_avg_pool2d(maps, 1),
    "upsample": lambda maps, size: functional.interpolate(maps, scale_factor=size),
    **dict.fromkeys(("flatten", "reshape", "random_shift"), lambda maps, _: maps),
}


def values_of(plan, weights, inputs, running=None):
    """Each node's values, (rows, width).

    Given `running`, a flat vector, batch normalization trains and keeps its averages there.
    """
    values = {}
    for node in plan.nodes:
        given = [values[i] for i in node.inputs]
        maps = given[0].reshape(-1, *plan.shapes[node.inputs[0]]) if given else None
        if node.op.kind == "input":
            values[node.id] = inputs
        elif node.op.kind == "dense":
            matrix = plan.layers[node.id].of(weights)
            values[node.id] = functional.linear(given[0], matrix[1:].T, matrix[0])
        elif node.op.kind == "convolution":
            own, op = plan.layers[node.id].named(weights), node.op
            filters = own["weights"].permute(3, 2, 0, 1)
            values[node.id] = functional.conv2d(maps, filters, own["biases"], op.stride, op.padding)
        elif node.op.kind in _ON_MAPS:
            values[node.id] = _ON_MAPS[node.op.kind](maps, getattr(node.op, "size", 0))
        elif node.op.kind == "layer_norm":
            bias, weight = plan.layers[node.id].of(weights)
            values[node.id] = functional.layer_norm(given[0], bias.shape, weight, bias)
        elif node.op.kind == "batch_norm":
            layer = plan.layers[node.id]
            kept = layer.named(weights.detach() if running is None else running)
            bias, weight = layer.of(weights)
            mean, variance = kept["running_mean"].clone(), kept["running_var"].clone()
            learns = running is not None and not node.op.frozen
            values[node.id] = functional.batch_norm(maps, mean, variance, weight, bias, learns)
            if learns:
                kept["running_mean"][:], kept["running_var"][:] = mean, variance
        elif node.op.kind == "formula":  # the default one
            values[node.id] = given[0].maximum(given[0] * plan.layers[node.id].of(weights)[0])
        elif node.op.kind == "scale":
            values[node.id] = given[0] * plan.layers[node.id].of(weights)
        elif node.op.kind == "number_embedding":
            own = plan.layers[node.id].named(weights)
            u = (given[0] - own["medians"]) * own["factors"]
            z = (u * torch.rsqrt(1 + (u / 3) ** 2))[:, None]
            ramps = (z * own["slopes"] + own["offsets"]).clamp(-0.25, 0.25)
            waves = torch.sin(z * own["frequencies"] + own["phases"])
            values[node.id] = torch.cat([z, ramps, waves], 1).flatten(1)
        elif node.op.kind == "leaky_relu":
            values[node.id] = functional.leaky_relu(given[0], node.op.leak)
        else:
            values[node.id] = _OPERATIONS[node.op.kind](*given)
        values[node.id] = values[node.id].flatten(1)
    return values


def error_of(plan, weights, examples, rows, running=None):
    inputs = torch.tensor(examples.inputs[rows, 1:], dtype=weights.dtype)
    values = values_of(plan, weights, inputs, running)
    total = 0
    for head, answers in zip(plan.heads, examples.answers, strict=True):
        last = plan.graph[head.source]
        h, y = values[last.id], torch.tensor(answers[..., rows])
        if head.classes:
            one_of_c = functional.one_hot(y, head.classes)[:, -head.width :].to(h.dtype)
            y = one_of_c if last.op.kind in ("softmax", "sigmoid") else 2 * one_of_c - 1
        else:
            y = y.T.to(h.dtype)
        if head.loss.name == "cross_entropy":
            softmax = last.op.kind == "softmax"
            loss = (
                functional.cross_entropy if softmax else functional.binary_cross_entropy_with_logits
            )
            error = loss(values[last.inputs[0]], y, reduction="sum")
        elif head.loss.name == "hinge":
            error = torch.relu(1 - y * h).sum()
        else:
            loss = functional.mse_loss if head.loss.name == "squared" else functional.l1_loss
            error = loss(h, y, reduction="sum")
        total = total + head.weight * error / len(rows)
    return total
