"""The Python API, which `import talweg` offers."""

from talweg.api.grading import grade
from talweg.api.layers import Layer
from talweg.api.network import Network, load
from talweg.api.training import search, train

__all__ = ["Layer", "Network", "grade", "load", "search", "train"]
