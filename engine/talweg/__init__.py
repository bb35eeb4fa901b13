"""Build, train, save and use feed-forward networks, with no window. See docs/api.md.

network = talweg.train(frame, target="species", hidden=[16])
network.predict(other_frame)
"""

import importlib
from typing import TYPE_CHECKING

from talweg.errors import TalwegError

__version__ = "0.2.0"  # the package and the installers read it from this line

__all__ = [
    "Layer",
    "Network",
    "TalwegClassifier",
    "TalwegError",
    "TalwegRegressor",
    "grade",
    "load",
    "search",
    "train",
]

if TYPE_CHECKING:
    from talweg.api import Layer, Network, grade, load, search, train
    from talweg.api.estimators import TalwegClassifier, TalwegRegressor
else:
    # The window imports this package too, and must not wait for pandas.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'talweg' has no attribute {name!r}")
        module = "talweg.api.estimators" if name.startswith("Talweg") else "talweg.api"
        return getattr(importlib.import_module(module), name)

    def __dir__() -> list[str]:
        return list(__all__)
