"""What each node is called: its own name, or its kind with a number where there are several."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import count

from talweg.network.node import Node
from talweg.network.topology import Topology


def label_numbers(graph: Topology) -> dict[int, int]:
    """Each node's number, or 0 for one that is alone of its kind.

    Nodes keep any number that they were given, and the others take the free ones along the flow.
    """
    found = {}
    for family in _families(graph):
        given = {node.number for node in family}
        free = (number for number in count(1) if number not in given)
        for node in family:
            automatic = node.number is None and len(family) > 1
            found[node.id] = next(free) if automatic else node.number or 0
    return found


def label_of(node: Node, number: int, *, is_group: bool) -> str:
    """A node's label. Groups of one name are numbered, as nodes of one kind are."""
    if node.name and not is_group:
        return node.name
    return (node.name or node.op.title) + (f" {number}" if number else "")


def numbers_to_keep(before: Topology, after: Topology) -> dict[int, int]:
    """The numbers that nodes must be given, so that an edit renames none of them."""
    old, new = label_numbers(before), label_numbers(after)
    kept: dict[int, int] = {}
    for family in _families(after):
        known = {node.id: old[node.id] for node in family if old.get(node.id)}
        if any(new[i] != number for i, number in known.items()):
            kept |= known
    return kept


def _families(graph: Topology) -> Iterator[list[Node]]:
    """The nodes that are numbered together, each in the order of their numbers."""
    places = {node.id: place for place, node in enumerate(graph.ordered)}

    def rank(node: Node) -> tuple[bool, int]:
        if node.name and node.parent in graph.loop_groups:  # a gate hides its number
            return True, places[node.id]
        if node.id in graph.outputs or node.id in graph.ports:
            return False, node.id  # by age, so that adding one never renames another
        end = graph.outlets(node.id)[0] if node.id in graph.groups else node.id
        return end not in graph.live, places[end]

    families: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in sorted(graph.nodes, key=rank):
        name = node.name if node.id in graph.groups else ""
        families[node.op.kind, name, node.parent if node.id in graph.ports else None].append(node)
    return iter(families.values())
