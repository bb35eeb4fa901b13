"""A plan as PyTorch modules, with a class for each group and an instance for each repeat."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from talweg.files.exports.common import edges_of, inner_nodes, mask_of, value_names
from talweg.files.exports.loops import at_step, loop_lines
from talweg.files.exports.script import assignment, indented, spelled
from talweg.network import Node, Plan
from talweg.network.axes import at_one_step
from talweg.network.expansion import drawn_id
from talweg.network.groups.level import Level

_CLASS = """
class {name}(nn.Module):
    def __init__(self):
{parts}

    def forward(self, {arguments}):
{forward}
"""


@dataclass
class Module:
    """The code of one module."""

    variables: dict[str, str]  # its own name for each value of the plan that it knows
    parts: list[str] = field(default_factory=list)  # the lines of `__init__`
    forward: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)

    def new_name(self, stem: str) -> str:
        """A name that nothing else in this module has."""
        self.counts[stem] += 1
        return f"{stem}_{self.counts[stem]}"


class _Repeat(NamedTuple):
    class_name: str
    takes: list[str]
    gives: list[str]


class TorchModules:
    """The network's own module, `top`, and the `classes` of its groups."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self.names = plan, value_names(plan)
        self._steps = {
            node.id: (given, term) for node, given, term in inner_nodes(plan, self.names)
        }
        self._levels = {i: Level.around(plan.drawn, i) for i in self._steps}
        self._reads = {
            node_id: ([self.names[s] for s in plan.graph[node_id].inputs] or ["x"])
            + ["mask"] * ("mask" in term.names or plan.graph[node_id].op.is_delay)
            for node_id, (_, term) in self._steps.items()
        }
        self._loops = {node.id: loop for loop in plan.loops for node in loop}
        for loop in plan.loops:
            self._keep_together([node.id for node in loop])
        self._class_names: dict[str, str] = {}  # by their code, so that equal groups have one class
        self.classes: list[str] = []
        self.paths: dict[int, str] = {}  # of each node's module, from the top
        self.top = self._module(list(self._steps), 0, "", {"x": "x", "mask": "mask"})
        if mask := mask_of(plan):
            self.top.forward.insert(0, f"mask = {spelled(mask, 'torch', {})}")

    def _keep_together(self, loop: list[int]) -> None:
        """Puts a loop into one module. Any group that it only passes through gets no module."""
        places = [
            list(zip(self._levels[i].path, self._levels[i].repeats, strict=True)) for i in loop
        ]
        depth = len(list(takewhile(lambda x: len(set(x)) == 1, zip(*places, strict=False))))
        passed = [place[: depth + 1] for place in places if len(place) > depth]
        for node_id, level in self._levels.items():
            if list(zip(level.path, level.repeats, strict=True))[: depth + 1] in passed:
                self._levels[node_id] = level.outer(depth)

    @property
    def ties(self) -> list[str]:
        """The lines that make layers share their weights."""
        sharers = defaultdict(list)
        for node_id, owner in self._plan.owners.items():
            sharers[owner].append(repr(self.paths[node_id]))
        return [f"self.tie({self.paths[i]!r}, {', '.join(own)})" for i, own in sharers.items()]

    def _module(self, nodes: list[int], depth: int, path: str, given: dict[str, str]) -> Module:
        """The module that computes some nodes, which lie inside `depth` groups or more."""
        module, cards = Module(dict(given)), defaultdict[int, list[int]](list)
        for node_id in nodes:
            first = self._loops[node_id][0].id if node_id in self._loops else node_id
            cards[(*self._levels[node_id].path, first)[depth]].append(node_id)
        makers = {self.names[i]: card for card, own in cards.items() for i in own}
        needs = {
            card: [makers[x] for i in own for x in self._reads[i] if makers.get(x, card) != card]
            for card, own in cards.items()
        }
        for card in TopologicalSorter(needs).static_order():
            if card in self._plan.drawn.groups:
                self._add_group(module, card, cards[card], depth, path)
            elif card in self._loops:
                self._add_loop(module, self._loops[card], path)
            else:
                self._add_node(module, card, path)
        return module

    def _add_loop(self, module: Module, loop: Sequence[Node], path: str) -> None:
        plan, names, variables = self._plan, self.names, module.variables
        entries = {i: variables[names[i]] for i in edges_of(plan, loop)[0]}
        variables |= {names[i]: at_step(name) for i, name in entries.items()}
        before, module.forward = module.forward, []
        for node in loop:
            if node.op.is_delay:
                variables[names[node.id]] = module.new_name(node.op.kind)
            else:
                self._add_node(module, node.id, path)
        variables |= {names[i]: name for i, name in entries.items()}
        own = entries | {node.id: variables[names[node.id]] for node in loop}
        module.forward = before + loop_lines(plan, loop, module.forward, own, "torch")

    def _add_node(self, module: Module, node_id: int, path: str) -> None:
        plan, (given, term) = self._plan, self._steps[node_id]
        node, layer = plan.graph[node_id], plan.layers.get(node_id)
        op = plan.readers.get(node_id, node.op)
        name = module.variables[self.names[node_id]] = module.new_name(op.kind)
        self.paths[node_id], variables = path + name, module.variables
        shapes_at_ends = (
            at_one_step(plan.shapes[i]) for i in ((*node.inputs, node_id)[0], node_id)
        )
        if part := op.torch_module(*shapes_at_ends):
            part += ".requires_grad_(False).eval()" if layer and layer.op.frozen else ""
            value = f"self.{name}({spelled(given[0], 'torch', variables)})"
        elif layer:
            shapes = {each.name: each.shape for each in layer.parameters}
            trained = [
                each.name for each in layer.parameters if each.trains and not layer.op.frozen
            ]
            part = f"holding({shapes}, {trained})"
            value = spelled(term, "torch", variables | {x: f"self.{name}.{x}" for x in shapes})
        else:
            value = spelled(term, "torch", variables)
        module.parts += [f"self.{name} = {part}"] if part else []
        module.forward.append(assignment(name, value, plan.drawn[drawn_id(node_id)]))

    def _add_group(
        self, module: Module, group: int, nodes: list[int], depth: int, path: str
    ) -> None:
        frame, by_repeat = self._plan.drawn[group], defaultdict(list)
        for node_id in nodes:
            by_repeat[self._levels[node_id].repeats[depth]].append(node_id)
        words = re.findall("[a-z]+", frame.name.lower()) or ["group"]  # so no text becomes code
        name, is_alone = module.new_name("_".join(words)), len(by_repeat) == 1
        repeats = [
            self._repeat(
                own, depth + 1, f"{path}{name}." + ("" if is_alone else f"{index}."), words
            )
            for index, (_, own) in enumerate(sorted(by_repeat.items()))
        ]
        listing, calls = (
            _listed([each.class_name for each in repeats]),
            {f"self.{name}": repeats[0]},
        )
        is_chain = all(len(a.gives) == 1 and a.gives == b.takes for a, b in pairwise(repeats))
        if not is_alone and is_chain and len(repeats[0].takes) == 1:
            listing = f"nn.Sequential({listing})"
            calls = {f"self.{name}": repeats[0]._replace(gives=repeats[-1].gives)}
        elif not is_alone:
            listing = f"nn.ModuleList([{listing}])"
            calls = {f"self.{name}[{index}]": each for index, each in enumerate(repeats)}
        module.parts.append(f"self.{name} = {listing}")
        is_single = sum(len(each.gives) for each in calls.values()) == 1
        for called, (_, takes, gives) in calls.items():
            arguments = ", ".join(module.variables[value] for value in takes)
            module.variables |= {x: name if is_single else module.new_name(name) for x in gives}
            results = ", ".join(module.variables[value] for value in gives)
            module.forward.append(f"{results} = {called}({arguments})")

    def _repeat(self, nodes: list[int], depth: int, path: str, words: list[str]) -> _Repeat:
        plan, inside = self._plan, set(nodes)
        made = {self.names[i] for i in nodes}
        takes = list(dict.fromkeys(x for i in nodes for x in self._reads[i] if x not in made))
        outside, signals = plan.graph.live - inside, {head.signal for head in plan.heads}
        gives = [
            self.names[i]
            for i in nodes
            if i in signals or outside.intersection(plan.graph.consumers[i])
        ]
        values = [value for value in takes if value != "mask"]
        named = {value: f"x{n}" if len(values) > 1 else "x" for n, value in enumerate(values, 1)}
        arguments = {value: named.get(value, value) for value in takes}
        module = self._module(nodes, depth, path, arguments)
        results = f"return {', '.join(module.variables[value] for value in gives)}"
        code = {
            "parts": indented(["super().__init__()", *module.parts], 2),
            "arguments": ", ".join(arguments.values()),
            "forward": indented([*module.forward, results], 2),
        }
        stem = "".join(map(str.capitalize, words)) + "Module"
        if (key := _CLASS.format(name=stem, **code)) not in self._class_names:
            count = sum(name.rstrip("0123456789") == stem for name in self._class_names.values())
            name = self._class_names[key] = f"{stem}{count + 1 if count else ''}"
            self.classes.append(_CLASS.format(name=name, **code).rstrip())
        return _Repeat(self._class_names[key], takes, gives)


def _listed(class_names: Sequence[str]) -> str:
    """The code for an instance of each class, with a run of one class as a loop."""
    runs = ((name, len(list(own))) for name, own in groupby(class_names))
    return ", ".join(
        f"*({name}() for _ in range({n}))" if n > 1 else f"{name}()" for name, n in runs
    )
