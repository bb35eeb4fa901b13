"""The kinds of node. One definition drives the palette, inspector, file, exports and tests."""

import importlib
import pkgutil

# Within a section, the palette follows these imports, and then the names of the other modules.
# isort: off
from talweg.network.kinds.base import KINDS, Gradients, Kind, Ports, Weighted
from talweg.network.kinds.inputs import Input, Reader
from talweg.network.kinds.layers import Dense, Dropout, Neurons, Output
from talweg.network.kinds.convolution import Convolution
from talweg.network.kinds.pictures import OnPictures
from talweg.network.kinds.activations import Activation, Linear, Sigmoid, Softmax, HardThreshold
from talweg.network.kinds.joins import Join

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = [
    "KINDS",
    "Activation",
    "Convolution",
    "Dense",
    "Dropout",
    "Gradients",
    "HardThreshold",
    "Input",
    "Join",
    "Kind",
    "Linear",
    "Neurons",
    "OnPictures",
    "Output",
    "Ports",
    "Reader",
    "Sigmoid",
    "Softmax",
    "Weighted",
]
