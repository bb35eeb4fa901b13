"""One level of a drawn graph, at one repeat, and how it corresponds to the nodes that run."""

from dataclasses import dataclass, replace

from talweg.network.expansion import Repeats, drawn_id, repeats_of, running_id
from talweg.network.graph import Graph
from talweg.network.node import Wire


@dataclass(frozen=True)
class Level:
    """The top of a graph, or the inside of one of its groups."""

    graph: Graph
    path: tuple[int, ...] = ()  # the open groups, the outermost first
    repeats: Repeats = ()  # which repeat of each is shown
    is_picture: bool = False  # it is only for looking at, and never runs

    @classmethod
    def around(cls, graph: Graph, running: int) -> "Level":
        """The level on which a running node is a card of its own."""
        path = graph.enclosing(drawn_id(running)) if drawn_id(running) in graph else ()
        return cls(graph, path, repeats_of(running, len(path))).of(graph)

    @property
    def group(self) -> int | None:
        """The innermost open group."""
        return self.path[-1] if self.path else None

    def of(self, graph: Graph) -> "Level":
        """The same level after an edit, or the nearest one that is left."""
        path = next(
            ((*graph.enclosing(i), i) for i in reversed(self.path) if i in graph.groups), ()
        )
        shown = dict(zip(self.path, self.repeats, strict=True))
        repeats = tuple(min(shown.get(i, 0), graph.groups[i].times - 1) for i in path)
        return replace(self, graph=graph, path=path, repeats=repeats)

    def opened(self, group: int, repeat: int = 0) -> "Level":
        """The inside of a group on this level."""
        return replace(self, path=(*self.path, group), repeats=(*self.repeats, repeat))

    def outer(self, depth: int) -> "Level":
        """The level with only the `depth` outermost groups open."""
        return replace(self, path=self.path[:depth], repeats=self.repeats[:depth])

    def running(self, card: int) -> int:
        """The id under which a card runs in the repeat that is shown."""
        return running_id(card, self.repeats)

    def card_of(self, running: int | None) -> int | None:
        """The card that is a running node, or holds it. None if it is on no part of this level."""
        if running is None or (drawn := drawn_id(running)) not in self.graph:
            return None
        around, depth = (*self.graph.enclosing(drawn), drawn), len(self.path)
        is_here = around[:depth] == self.path and repeats_of(running, depth) == self.repeats
        return around[depth] if is_here and depth < len(around) else None

    def members(self) -> dict[int, list[int]]:
        """For each card, the running nodes that it stands for, in the order of the flow."""
        found: dict[int, list[int]] = {card: [] for card in self.graph.children(self.group)}
        for node in self.graph.active.ordered:
            if (card := self.card_of(node.id)) is not None:
                found[card].append(node.id)
        return found

    def origin(self, source: int) -> int | None:
        """The running node whose value leaves an outlet on this level, if there is one."""
        graph, card = self.graph, self.graph.source_card(source)
        last = () if card == source else (graph.groups[card].times - 1,)
        found: int | None = running_id(source, self.repeats + last)
        while found is not None and found not in graph.active:
            found = graph.unrolled.main_input(found)
        return found

    def running_wires(self, wire: Wire) -> list[Wire]:
        """The running wires that a drawn one stands for. Past a port, there may be several."""
        graph, source = self.graph, self.origin(wire.source)
        reached, found = [self.running(wire.target)], []
        for target in reached:
            if target not in graph.active:
                reached += [i for i in graph.unrolled.consumers[target] if i not in reached]
            elif source is not None and source in graph.active[target].inputs:
                found.append(Wire(source, target))
        return found


def full_label(graph: Graph, running: int) -> str:
    """A running node's label with its groups, as in "Dense 2 in repeat 3 of Residual block"."""
    level, words = Level.around(graph, running), [graph.labels[drawn_id(running)]]
    for group, repeat in zip(reversed(level.path), reversed(level.repeats), strict=True):
        which = f"repeat {repeat + 1} of " if graph.groups[group].times > 1 else ""
        words.append(which + graph.labels[group])
    return " in ".join(words)
