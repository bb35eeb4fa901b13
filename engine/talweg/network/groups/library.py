"""A group apart from any network: its file's content, and the groups that come with Talweg."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any, Literal

from pydantic import model_validator

from talweg.errors import SettingsError
from talweg.network.graph import Graph
from talweg.network.groups.links import Setting, exposed_settings, with_settings
from talweg.values import FORMAT_VERSION, Value, as_key
from talweg.wording import listed

GROUP_SUFFIX = ".talweg-group"


class GroupFile(Value):
    """What a group's file holds, as JSON."""

    format: Literal["talweg-group"] = "talweg-group"
    version: int = FORMAT_VERSION
    graph: Graph

    @model_validator(mode="after")
    def _is_one_group(self) -> "GroupFile":
        cards = self.graph.children(None)
        if len(cards) != 1 or cards[0] not in self.graph.groups:
            raise ValueError("it must hold exactly one group")
        return self


def group_of(piece: Graph) -> int:
    """The id of the group that a piece is."""
    return piece.children(None)[0]


@cache
def shipped_groups() -> dict[str, Graph]:
    """The groups that come with Talweg, by the names that `Layer` knows them by."""
    files = sorted((resources.files("talweg_resources") / "groups").iterdir(), key=str)
    return {
        file.name.removesuffix(GROUP_SUFFIX): GroupFile.model_validate_json(file.read_bytes()).graph
        for file in files
        if file.name.endswith(GROUP_SUFFIX)
    }


def configured(piece: Graph, settings: Mapping[str, Any]) -> Graph:
    """A group with other values for `times`, `shared` or the settings that it exposes."""
    group = group_of(piece)
    known = {name: Setting(group, name) for name in ("times", "shared")}
    known |= {as_key(title): own[0] for title, own in exposed_settings(piece, group).items()}
    if unknown := [name for name in settings if name not in known]:
        raise SettingsError(
            f"{piece.labels[group]} has no setting {listed(unknown)}. It has {listed(known, 20)}."
        )
    for name, value in settings.items():
        piece = with_settings(piece, known[name].node, {known[name].field: value})
    return piece
