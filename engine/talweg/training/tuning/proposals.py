"""Which recipes a search tries: one change at a time, and then mixtures of the best so far.

The default is already tuned, so most changes harm it, and several at random nearly always do.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from talweg.training.recipes.table_recipe import Recipe

_MUTATED = 0.5  # the chance that a mixture also gets a change of its own
_ATTEMPTS = 30  # for each recipe that is wanted


def _changes(usual: Recipe) -> list[dict[str, Any]]:
    """The changes to try on the default recipe.

    Those that most often help come first, since a large table leaves time for few.
    """
    plain = {"bins": 0, "waves": 0}
    longer = {"epochs": 2 * usual.epochs, "patience_share": max(0.5, usual.patience_share)}
    return [
        plain,
        longer,
        {"bins": usual.bins // 4},
        {"depth": 3},
        {"bins": 2 * usual.bins},
        {"activation": "relu" if usual.activation == "silu" else "silu"},
        {"width": 2 * usual.width},
        {"dropout": 0.1},
        {"decay": 4 * usual.decay},
        {"rate": usual.rate / 2},
        {"rate": 2 * usual.rate},
        {"waves": 3 * usual.waves},
        {"decay": usual.decay / 4},
        {"width": usual.width // 2},
        {"depth": 1},
        longer | {"epochs": 4 * usual.epochs},
        {"dropout": 0.25},
        {"width": 3 * usual.width},
        {"depth": 4},
        {"activation": "elu"},
    ]


def single_changes(usual: Recipe) -> list[Recipe]:
    """The default recipe, and then each distinct recipe that one change makes of it."""
    return list(dict.fromkeys([usual, *(usual._replace(**each) for each in _changes(usual))]))


def mixtures(
    usual: Recipe,
    parents: Sequence[Recipe],
    tried: Collection[Recipe],
    count: int,
    random: np.random.Generator,
) -> list[Recipe]:
    """Up to `count` untried recipes, each of which combines the changes of two `parents`."""
    changes, found = _changes(usual), dict[Recipe, None]()
    for _ in range(_ATTEMPTS * count):
        own: dict[str, Any] = {}
        for parent in (parents[index] for index in random.integers(len(parents), size=2)):
            own |= {name: x for name, x in parent._asdict().items() if x != getattr(usual, name)}
        if random.random() < _MUTATED:
            own |= changes[random.integers(len(changes))]
        if (recipe := usual._replace(**own)) not in tried and len(found) < count:
            found[recipe] = None
    return list(found)
