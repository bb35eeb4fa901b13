"""Settings that several nodes have in common, because a group exposes them or weights are shared.

An exposed setting has no value of its own. It is the value of every member's setting that bears
its title, and those always change together.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from talweg.errors import GraphError, SettingsError
from talweg.network.graph import Graph
from talweg.network.kinds import Kind, Weighted


class Setting(NamedTuple):
    """One field of one node's operation."""

    node: int
    field: str


def exposed_settings(graph: Graph, group: int) -> dict[str, list[Setting]]:
    """By each title that a group shows, the settings inside it that the title stands for."""
    found: dict[str, list[Setting]] = {}
    for child in graph.children(group):
        own = _settings_of(graph, child) if graph[child].exposed else {}
        for name, title in graph[child].exposed:
            if name in own:
                found.setdefault(title, []).extend(own[name])
    return found


def exposable(graph: Graph, node_id: int) -> dict[str, str]:
    """The title of each of a node's settings that its group could show, by name."""
    op = graph[node_id].op
    fields = type(op).model_fields
    return {
        name: fields[name].title or name if name in fields else name
        for name in _settings_of(graph, node_id)
        if name not in fields or op.applies(name)
    }


def _settings_of(graph: Graph, node_id: int) -> dict[str, list[Setting]]:
    op = graph[node_id].op
    own = {
        name: [Setting(node_id, name)]
        for name, field in type(op).model_fields.items()
        if field.title and name != "about" and not isinstance(getattr(op, name), tuple)
    }
    return own | (exposed_settings(graph, node_id) if node_id in graph.groups else {})


def with_exposed(graph: Graph, ids: Collection[int], name: str, title: str) -> Graph:
    """Shows one setting of some nodes on their group, under a title. An empty title hides it.

    If the group has that title already, the nodes take its value.
    """
    group = graph[min(ids)].parent
    if group is None:
        raise GraphError("Only a node inside a group can expose a setting.")
    first = exposed_settings(graph, group).get(title) or _settings_of(graph, min(ids))[name]
    if len(title) > 40:
        raise SettingsError("A setting's title can have at most 40 characters.")
    for i in (i for i in ids if name in _settings_of(graph, i)):
        others = [pair for pair in graph[i].exposed if pair[0] != name]
        graph = graph.update(i, exposed=[*others, (name, title)] if title else others)
    value = getattr(graph[first[0].node].op, first[0].field)
    return with_settings(graph, first[0].node, {first[0].field: value}) if title else graph


def with_settings(graph: Graph, node_id: int, changes: Mapping[str, Any]) -> Graph:
    """Changes settings of a node, and every setting that is linked to them."""
    edits: dict[int, dict[str, Any]] = {}
    for field, value in changes.items():
        linked = [Setting(node_id, field)]
        for setting in linked:
            edits.setdefault(setting.node, {})[setting.field] = value
            linked += [each for each in dict.fromkeys(_links(graph, setting)) if each not in linked]
    return graph.changed({i: {"op": graph[i].op.replace(**own)} for i, own in edits.items()})


def _links(graph: Graph, setting: Setting) -> Iterator[Setting]:
    node, name = graph[setting.node], setting.field
    if node.tie is not None and name != "columns":
        alike = (n for n in graph.nodes if n.tie == node.tie and n.op.kind == node.op.kind)
        yield from (Setting(each.id, name) for each in alike)
    while node.parent is not None and (title := dict(node.exposed).get(name)):
        yield from exposed_settings(graph, node.parent).get(title, ())
        node, name = graph[node.parent], title


def with_op(graph: Graph, node_id: int, op: Kind) -> Graph:
    """Gives a node another operation. One of another kind ends the node's links."""
    before = graph[node_id].op
    if op.kind != before.kind:
        return graph.update(node_id, op=op, tie=None, exposed=(), number=None)
    return with_settings(graph, node_id, {k: v for k, v in op if v != getattr(before, k)})


def sharers(graph: Graph, node_id: int) -> list[int]:
    """The other nodes that are tied to a node."""
    tie = graph[node_id].tie
    return [n.id for n in graph.nodes if tie is not None and n.tie == tie and n.id != node_id]


def tied(graph: Graph, ids: Collection[int], leader: int | None = None) -> Graph:
    """Lets some layers of one kind share their weights.

    They take the settings of the `leader`, by default the first along the flow.
    """
    layers = [n for n in graph.ordered if n.id in ids and isinstance(n.op, Weighted)]
    layers.sort(key=lambda node: node.id != leader)
    if len(layers) < 2 or any(node.op.kind != layers[0].op.kind for node in layers):
        raise GraphError("To share weights, select two or more layers of the same kind.")
    everyone = {i for node in layers for i in (node.id, *sharers(graph, node.id))}
    graph = graph.changed({i: {"tie": graph.next_tie} for i in everyone})
    first = layers[0].op
    titled = (name for name, field in type(first).model_fields.items() if field.title)
    return with_settings(graph, layers[0].id, {name: getattr(first, name) for name in titled})


def untied(graph: Graph, ids: Collection[int]) -> Graph:
    """Gives some layers weights of their own again."""
    return graph.changed({i: {"tie": None} for i in ids})
