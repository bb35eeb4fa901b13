"""A group as a file of its own, to hand on or to keep in the palette."""

import json
from pathlib import Path

from pydantic import ValidationError

from talweg.errors import FileError
from talweg.files.atomic import save_bytes
from talweg.network import Graph
from talweg.network.graph import renumbered
from talweg.network.groups.library import GroupFile
from talweg.values import FORMAT_VERSION

_MOST_BYTES = 20_000_000


def group_alone(graph: Graph, group: int) -> Graph:
    """One group of a graph, as a piece that any network can take."""
    piece = graph.extract([group]).update(group, x=0, y=0, bypassed=False)
    return Graph.of(renumbered(piece.nodes, 1, 1))


def save_group(graph: Graph, group: int, path: Path) -> None:
    """Writes one group of a graph: its nodes and their settings, and no trained weights."""
    text = GroupFile(graph=group_alone(graph, group)).model_dump_json(indent=1)
    save_bytes(f"{text}\n".encode(), path)


def open_group(path: Path) -> Graph:
    """Reads a group's file. Raises FileError, with the reason, if it cannot be used."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise FileError(f"{path.name} is too large to be a group.")
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("version", 0) > FORMAT_VERSION:
            raise FileError(f"{path.name} was saved by a newer Talweg. Update to open it.")
        return GroupFile.model_validate(content).graph
    except OSError as error:
        raise FileError(f"{path.name} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ").rstrip(".")
        raise FileError(f"{path.name} is not a usable group: {reason}.") from None
    except (ValueError, TypeError, RecursionError):
        raise FileError(f"{path.name} is not a Talweg group, or it is damaged.") from None
