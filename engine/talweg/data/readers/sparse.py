"""Sparse ARFF, whose rows list only the cells that are not zero: {0 1.5, 3 'New York'}."""

import re
from collections.abc import Sequence

from talweg.data import limits
from talweg.data.wording import quoted
from talweg.errors import DataError
from talweg.progress import Progress

_VALUE = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,{}'"\s][^,{}]*"""
_ENTRY = re.compile(rf"\s*([0-9]{{1,9}})\s+({_VALUE})\s*(?:,|$)")
_CELL = re.compile(_VALUE)


def written_out(body: str, types: Sequence[str], progress: Progress) -> str:
    """The same rows with every cell, and single quotes. `types` are those of the attributes."""
    lines = [line for line in map(str.strip, body.split("\n")) if line]
    limits.check_limit(len(lines) * len(types), limits.CELLS, "cells")
    zeros = [_zero(declared) for declared in types]
    for number, line in enumerate(lines):
        if not number % 100:
            progress(0.0)
        if not line.startswith("{"):
            lines[number] = ",".join(map(_requoted, _CELL.findall(line)))
            continue
        cells, inside = zeros.copy(), line[1:-1].strip()
        entries = [(int(position), value) for position, value in _ENTRY.findall(inside)]
        if line[-1] != "}" or _ENTRY.sub("", inside) or any(j >= len(cells) for j, _ in entries):
            raise DataError(
                f"Row {number + 1:,} of the data is not a sparse row such as {{0 1.5, 3 yes}}, "
                f"with positions below {len(cells):,} and no weight: {quoted(line)}."
            )
        for position, value in entries:
            cells[position] = _requoted(value)
        lines[number] = ",".join(cells)
    return "\n".join(lines)


def _zero(declared: str) -> str:
    """What a cell that is left out stands for. For a category, that is the first one declared."""
    if declared.startswith("{") and (first := _CELL.search(declared)):
        return _requoted(first[0])
    return "0" if declared.lower().startswith(("numeric", "real", "integer")) else "?"


def _requoted(value: str) -> str:
    if not value.startswith('"'):
        return value.strip()
    return "'" + re.sub(r"(\\.)|'", lambda match: match[1] or r"\'", value[1:-1]) + "'"
