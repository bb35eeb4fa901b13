"""The kinds of node. One definition drives the palette, inspector, file, exports and tests."""

# The order of these imports is the order of the palette.
# isort: off
from talweg.network.kinds.base import KINDS, Gradients, Kind, Ports
from talweg.network.kinds.layers import Dense, Dropout, Input, Output
from talweg.network.kinds.activations import Activation, Linear, Sigmoid, Softmax, Threshold
from talweg.network.kinds.joins import Join

__all__ = [
    "KINDS",
    "Activation",
    "Dense",
    "Dropout",
    "Gradients",
    "Input",
    "Join",
    "Kind",
    "Linear",
    "Output",
    "Ports",
    "Sigmoid",
    "Softmax",
    "Threshold",
]
