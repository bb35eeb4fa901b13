"""What people write for a value they do not have, in folded form."""

from collections.abc import Iterable

from talweg.data.parsing.text import folded

# Missing in any column.
ALWAYS_MISSING = frozenset(
    {"", "?", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n", "(blank)"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

# Among words, these may be categories: North America, no pension, a minus grade.
MISSING_AMONG_NUMBERS = ALWAYS_MISSING | frozenset(
    {"na", "none", "nil", "missing", "unknown", "-", "--", "–", "—", ".", "..", "..."}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
)


def missing_labels(own: Iterable[str] | None) -> frozenset[str]:
    """The texts that mean missing unless a category has that name: the user's, else the usual."""
    return ALWAYS_MISSING | {"na"} if own is None else frozenset(map(folded, own))
