"""HTML in which a string is always text, unless it was built here."""

from collections.abc import Iterable, Sequence
from html import escape


class Markup(str):
    """Text that is HTML already."""


def joined(parts: Iterable[str]) -> Markup:
    """Joins parts into HTML, escaping those that are plain text."""
    return Markup("".join(x if isinstance(x, Markup) else escape(x) for x in parts))


def tag(name: str, /, *inner: str, **attributes: str | float) -> Markup:
    """An element. In an attribute's name, _ stands for -, and `kind` for class."""
    spelled = (
        (key.replace("_", "-").replace("kind", "class"), x if isinstance(x, str) else f"{x:.5g}")
        for key, x in attributes.items()
    )
    settings = "".join(f' {key}="{escape(text)}"' for key, text in spelled)
    return Markup(f"<{name}{settings}>{joined(inner)}</{name}>")


def table(rows: Sequence[Sequence[str]], kind: str = "figures") -> Markup:
    """An HTML table, whose first row is the header."""
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in rows[0])))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows[1:])
    return tag("table", head, tag("tbody", *body), kind=kind)


def items(texts: Iterable[str]) -> Markup:
    """A list with bullets."""
    return tag("ul", *(tag("li", text) for text in texts))
