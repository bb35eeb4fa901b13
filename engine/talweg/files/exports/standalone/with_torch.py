"""A trained network with its preprocessing, exported from Talweg. It needs PyTorch and NumPy.

    network = Network()
    optimizer = torch.optim.Adam(network.parameters())
    x, targets = encode(table), encode_targets(table)
    for step in range(100):
        optimizer.zero_grad()
        loss(network, x, targets).backward()
        optimizer.step()
    predict(table, network)["prediction"]

A table is a DataFrame, a dict of columns, a dict for one row, or an array with its columns in
order. INPUTS and TARGETS, below, list the columns. The weights are at the end.
"""

import copy
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import nn

from talweg.files.exports.standalone.cells import (
    column,
)
from talweg.files.exports.standalone.generated import (
    MEMBERS,
    TARGETS,
    Member,
    Network,
    summed_error,
)
from talweg.files.exports.standalone.inputs import features, finished
from talweg.files.exports.standalone.targets import decode


class Trained(nn.Module):  # type: ignore[misc]
    """A module that starts with the trained weights."""

    def load(self, layers: dict[str, Any], dtype: Any) -> None:
        self.to(dtype)
        for name, trained in layers.items():
            module, renamed = self.get_submodule(name), {"weights": "weight", "biases": "bias"}
            arrays = vars(trained).items()
            if type(module) is nn.Module:  # one made by `holding`
                module.load_state_dict({k: torch.tensor(x) for k, x in arrays})
            else:
                module.load_state_dict({renamed.get(k, k): units_first(x) for k, x in arrays})

    def tie(self, owner: str, *others: str) -> None:
        """Lets some layers use the weights of another."""
        for name, parameter in self.get_submodule(owner).named_parameters():
            for other in others:
                setattr(self.get_submodule(other), name, parameter)

    def train(self, mode: bool = True) -> Any:
        """Sets the training mode, except in frozen layers, so batch norm keeps its statistics."""
        super().train(mode)
        for module in self.modules():
            own = list(module.parameters(recurse=False))
            if own and not any(x.requires_grad for x in own):
                module.eval()
        return self


class Ensemble(nn.Module):  # type: ignore[misc]
    """The mean of its members' outputs."""

    def __init__(self, dtype: Any = torch.float32) -> None:
        super().__init__()
        self.members = nn.ModuleList(Member(dtype, index) for index in range(len(MEMBERS)))

    def forward(self, x: Any) -> Any:
        outputs = [as_tuple(each(x)) for each in self.members]
        means = tuple(torch.stack(each).mean(0) for each in zip(*outputs, strict=True))
        return means if len(means) > 1 else means[0]


def as_tuple(outputs: Any) -> tuple[Any, ...]:
    """A network's outputs as a tuple. With one Output, the network gives a plain tensor."""
    return outputs if isinstance(outputs, tuple) else (outputs,)


def loss(network: Any, x: Any, targets: list[Any]) -> Any:
    """The mean error of a row, as in Talweg, without weight decay or class weights."""
    if hasattr(network, "members"):  # each learns for itself
        return torch.stack([loss(each, x, targets) for each in network.members]).mean()
    return summed_error(as_tuple(network(x, logits=True)), targets) / len(x)


def units_first(x: NDArray[Any]) -> Any:
    """A layer's weights as a tensor with the units on the first axis, as PyTorch has them."""
    return torch.tensor(x.transpose(3, 2, 0, 1) if x.ndim == 4 else x.T)


def holding(shapes: dict[str, tuple[int, ...]], trained: list[str]) -> Any:
    """A module that only holds a layer's arrays, of which the named ones train."""
    module = nn.Module()
    for name, shape in shapes.items():
        if name in trained:
            module.register_parameter(name, nn.Parameter(torch.zeros(shape)))
        else:
            module.register_buffer(name, torch.zeros(shape))
    return module


def windows_of(x: Any, before: int, after: int) -> Any:
    """For each step of (rows, steps, units), the values of the steps around it, side by side."""
    return F.pad(x, (0, 0, before, after)).unfold(1, before + after + 1, 1).mT.flatten(2)


def attention_of(q: Any, k: Any, v: Any, mask: Any, heads: int, causal: bool) -> Any:
    """Each head mixes the values `v`, by how well each key `k` matches the query `q`."""
    q, k, v = (x.reshape(*mask.shape, heads, -1).transpose(1, 2) for x in (q, k, v))
    is_seen = None if causal else mask[:, None, None] > 0
    mixed = F.scaled_dot_product_attention(q, k, v, is_seen, is_causal=causal)
    return mixed.transpose(1, 2).reshape(mask.numel(), -1)


def encode(table: Any, dtype: Any = torch.float32) -> Any:
    """The network's inputs, (rows, width)."""
    return torch.tensor(features(table), dtype=dtype)


def encode_targets(table: Any, dtype: Any = torch.float32) -> list[Any]:
    """For each Output, the values that should reach it, (rows, units)."""
    wanted: dict[int, list[Any]] = {}
    for target in TARGETS:
        cells = column(table, target.column) if target.column else table
        wanted.setdefault(target.output, []).append(target.encode(cells))
    return [torch.tensor(np.hstack(parts), dtype=dtype) for parts in wanted.values()]


def predict(table: Any, network: Any = None) -> dict[str, Any]:
    """Predicts with dropout off: a dict of arrays, "prediction" and any "probability_<class>"."""
    network = Network(torch.float64) if network is None else copy.deepcopy(network)
    network.to("cpu", torch.float64).eval()
    x = encode(table, torch.float64)
    with torch.no_grad():
        pieces = [as_tuple(network(rows)) for rows in x.split(256)]
    outputs = [torch.cat(values).numpy() for values in zip(*pieces, strict=True)]
    return finished(decode(outputs), x.numpy())
