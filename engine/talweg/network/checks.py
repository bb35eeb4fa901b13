"""Works out a graph's widths, and lists its problems in plain words."""

import math
from dataclasses import dataclass, field
from typing import Literal

from talweg.errors import GraphError
from talweg.network.graph import Graph, Node
from talweg.network.heads import Head, bounds_of, classes_of, head_of
from talweg.network.kinds import Dense, Dropout, Input, Linear, Output, Softmax, Threshold
from talweg.network.shapes import DataShape

MAX_WEIGHTS = 50_000_000

Severity = Literal["error", "warning", "hint"]


@dataclass(frozen=True)
class Problem:
    node: int | None  # None for the graph as a whole
    severity: Severity  # only an error prevents training
    message: str


@dataclass
class Report:
    """What could be worked out. A node whose width is unknown is absent from the mappings."""

    widths: dict[int, int] = field(default_factory=dict)
    weight_shapes: dict[int, tuple[int, int]] = field(default_factory=dict)
    followers: dict[int, int] = field(default_factory=dict)  # last Dense -> the width data needs
    heads: dict[int, Head] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def parameters(self) -> dict[int, int]:
        return {node: rows * units for node, (rows, units) in self.weight_shapes.items()}

    def refusal(self, graph: Graph) -> str:
        """The first error, with its node's name, or ""."""
        for problem in self.errors:
            place = "" if problem.node is None else f"{graph.labels[problem.node]}: "
            return place + problem.message
        return ""

    def problems_at(self, node_id: int) -> list[Problem]:
        """The gravest first."""
        here = [problem for problem in self.problems if problem.node == node_id]
        return sorted(
            here, key=lambda problem: ("error", "warning", "hint").index(problem.severity)
        )


def check(graph: Graph, shape: DataShape | None, *, needs_gradient: bool = True) -> Report:
    """Never raises. Without a shape, it reports what does not depend on the data."""
    report = Report(followers=_followers(graph, shape))
    below_weights: set[int] = set()  # nodes with a trainable layer at or before them
    for node in graph.ordered:
        live = node.id in graph.live
        try:
            _measure(graph, node, shape, report)
        except GraphError as error:
            report.problems.append(Problem(node.id, "error" if live else "warning", str(error)))
        else:
            if not live and not graph.consumers[node.id]:
                message = "It leads to no Output, so it takes no part. Wire it on, or delete it."
                report.problems.append(Problem(node.id, "warning", message))
        trainable = isinstance(node.op, Dense) and not node.op.frozen
        if trainable or below_weights.intersection(node.inputs):
            below_weights.add(node.id)
        if live:
            _advise(graph, node, report, needs_gradient and node.id in below_weights)
    _check_whole(graph, report)
    return report


def _followers(graph: Graph, shape: DataShape | None) -> dict[int, int]:
    """Walks back from each Output to the Dense layers that set its width: 0 without the data."""
    widths: dict[int, int] = {}
    for output_id, output in graph.outputs.items():
        targets = shape.targets_of(output) if shape else ()
        try:
            classes = classes_of(targets, shape) if shape else 0
        except GraphError:
            continue  # reported at the Output
        reached = {output_id}
        for node in reversed(graph.ordered):
            if node.id in reached and node.op.keeps_width:
                reached.update(node.inputs)
        one_unit = classes == 2 and not any(isinstance(graph[i].op, Softmax) for i in reached)
        for node_id in reached:
            if isinstance(graph[node_id].op, Dense):
                widths.setdefault(node_id, 1 if one_unit else classes or len(targets))
    return widths


def _measure(graph: Graph, node: Node, shape: DataShape | None, report: Report) -> None:
    op = node.op
    known = [report.widths[i] for i in node.inputs if i in report.widths]
    if isinstance(op, Input) and shape:
        report.widths[node.id] = shape.inputs
    if isinstance(op, Dense):
        units = report.followers.get(node.id, op.units) if op.follow_data else op.units
        if not units:
            known = []
        else:
            report.widths[node.id] = units
    if len(node.inputs) < op.min_inputs:
        raise GraphError(
            f"It needs at least {op.min_inputs} inputs. Wire another branch into it."
            if node.inputs
            else "Nothing feeds it. Draw a wire to its left side."
        )
    if not known or len(known) < len(node.inputs):
        return  # the cause is reported further up
    if isinstance(op, Dense):
        rows = 1 + known[0]
        report.weight_shapes[node.id] = rows, units
        if op.initial == "typed" and [len(row) for row in op.typed] != [units] * rows:
            raise GraphError(
                f"Its typed weights must be {rows} rows (the biases, then one for each input) "
                f"of {units}. Type them again, or choose other initial weights."
            )
        return
    width = report.widths[node.id] = op.width(known)
    if isinstance(op, Softmax) and width == 1:
        raise GraphError(
            "Softmax on one unit always gives 1. Use Sigmoid for two classes, or no activation "
            "for a number."
        )
    if isinstance(op, Output) and shape:
        report.heads[node.id] = head_of(graph, node.id, width, shape)


def _advise(graph: Graph, node: Node, report: Report, carries_gradient: bool) -> None:
    def say(severity: Severity, message: str) -> None:
        report.problems.append(Problem(node.id, severity, message))

    if isinstance(node.op, Threshold) and carries_gradient:
        say(
            "warning",
            f"{node.op.title} is flat on both sides, so no gradient gets through it and the "
            "layers before it cannot learn. Use tanh or Sigmoid instead.",
        )
    if isinstance(node.op, Dense) and node.inputs:
        before = graph[node.inputs[0]]
        while isinstance(before.op, Dropout | Linear) and before.inputs:
            before = graph[before.inputs[0]]
        if isinstance(before.op, Dense):
            say(
                "hint",
                f"With no activation after {graph.labels[before.id]}, the two layers can do no "
                "more than one. Drop tanh or ReLU on the wire between them.",
            )
    if head := report.heads.get(node.id):
        last = graph[head.source].op
        if isinstance(last, Dropout):
            say("warning", "Dropout here blanks the answers. Put it before the last Dense.")
        elif carries_gradient and not head.classes and (low := bounds_of(last)[0]) > -math.inf:
            say(
                "warning",
                f"{last.title} gives nothing below {low:g}, and the scaled target may be lower. "
                "To predict a number, wire the last Dense straight to the Output.",
            )


def _check_whole(graph: Graph, report: Report) -> None:
    def refuse(node: int | None, message: str) -> None:
        report.problems.append(Problem(node, "error", message))

    sizes = {node: size for node, size in report.parameters.items() if node in graph.live}
    if not graph.outputs:
        refuse(None, "The network needs an Output. Drag one in from the palette.")
    elif sum(sizes.values()) > MAX_WEIGHTS:
        refuse(
            max(sizes, key=sizes.__getitem__),
            f"The network has {sum(sizes.values()):,} weights, and the limit is "
            f"{MAX_WEIGHTS:,}. Give this layer fewer units.",
        )
    elif not report.errors and not any(isinstance(graph[i].op, Dense) for i in graph.live):
        refuse(next(iter(graph.outputs)), "There are no weights to learn. Add a Dense layer.")
    predicted: set[str] = set()
    for _, head in sorted(report.heads.items()):  # the newer one is at fault
        if repeated := predicted.intersection(head.targets):
            refuse(head.node, f"Another Output predicts “{min(repeated)}”. Choose another target.")
        predicted.update(head.targets)
