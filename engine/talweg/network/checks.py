"""Lists a graph's problems in plain words: what prevents training, and what is unwise."""

import math
from collections.abc import Iterator

from talweg.network.expansion import drawn_id
from talweg.network.graph import Graph
from talweg.network.heads import DataShape, RegressionHead
from talweg.network.kinds import Neurons, Weighted
from talweg.network.node import Node
from talweg.network.shapes import Problem, Report, Severity, infer_shapes, running_graph

MAX_WEIGHTS = 50_000_000  # the limit for all the members of an ensemble together
MAX_VALUES = 4_000_000  # the limit for one node's output, for one row


def check(graph: Graph, shape: DataShape | None, *, needs_gradient: bool = True) -> Report:
    """Checks a graph, and reports its shapes, problems and advice. It never raises."""
    drawn, report = graph, infer_shapes(graph := running_graph(graph, shape), shape)
    at_fault = {problem.node for problem in report.problems}
    below_weights: set[int] = set()  # nodes with a trainable layer at or before them
    for node in graph.ordered:
        trains = isinstance(node.op, Weighted) and not node.op.frozen
        trains = trains and report.parameters.get(node.id) != ()
        if trains or below_weights.intersection(node.inputs):
            below_weights.add(node.id)
        if node.id in graph.live:
            _advise(graph, node, report, needs_gradient and node.id in below_weights)
        elif drawn_id(node.id) in drawn.live:
            continue  # it leads to a muted wire
        elif node.id not in at_fault and not graph.consumers[node.id]:
            message = (
                "It leads to no Output, so it takes no part. Wire it toward an Output, or delete "
                "it."
            )
            report.problems.append(Problem(node.id, "warning", message))
    report.problems += _left_without_columns(drawn.active, graph)
    _check_whole(graph, report)
    report.problems += _sequence_errors(graph, report, bool(shape and shape.predicts_next))
    return report


def most_members(graph: Graph, shape: DataShape) -> int:
    """How many copies of a network fit within the weight limit together, but at least one."""
    report = infer_shapes(running_graph(graph, shape), shape)
    return max(1, MAX_WEIGHTS // max(1, report.total_weights))


def _left_without_columns(active: Graph, running: Graph) -> Iterator[Problem]:
    """A hint for each node that drops out on this data."""
    for node in active.nodes:
        if node.id in active.live and node.id not in running.by_id:
            message = "The data has no columns of the kind that it needs, so it takes no part."
            if node.op.min_inputs > 1:
                message = "The data has columns for only one of its branches, which it passes on."
            yield Problem(node.id, "hint", message)


def _advise(graph: Graph, node: Node, report: Report, carries_gradient: bool) -> None:
    def say(severity: Severity, message: str) -> None:
        report.problems.append(Problem(node.id, severity, message))

    if not node.op.passes_gradient and carries_gradient:
        say(
            "warning",
            f"{node.op.title} is flat on both sides, so no gradient gets through it and the "
            "layers before it cannot learn. Use tanh or Sigmoid instead.",
        )
    if isinstance(node.op, Neurons) and node.inputs:
        before = graph[node.inputs[0]]
        while before.op.is_linear and before.inputs:
            before = graph[before.inputs[0]]
        is_neck = any(head.rebuilds for head in report.heads.values())  # which is often linear
        if isinstance(before.op, Neurons) and not is_neck and len(graph.consumers[before.id]) == 1:
            say(
                "hint",
                f"With no activation after {graph.labels[before.id]}, the two layers can do no "
                "more than one. Drop tanh or ReLU on the wire between them.",
            )
    if head := report.heads.get(node.id):
        last = graph[head.source].op
        earlier = graph[next(iter(graph[head.source].inputs), head.source)].op
        is_late = head.classes and not head.loss.fused and graph.outputs[node.id].loss == "auto"
        if is_late and earlier.cross_entropy and not isinstance(last, Neurons):
            message = (
                f"After {earlier.title}, {last.title} turns the loss from cross-entropy into "
                "squared error. Move it before the last Dense, or delete it."
            )
            report.problems.append(Problem(head.source, "warning", message))
        elif last.blanks_values:
            say(
                "warning",
                "Dropout here would set the outputs to zero at random. Put it before the last "
                "Dense.",
            )
        elif (
            carries_gradient
            and isinstance(head, RegressionHead)
            and (low := last.bounds[0]) > -math.inf
        ):
            say(
                "warning",
                f"{last.title} gives nothing below {low:g}, and the scaled target may be lower. "
                "To predict a number, wire the last Dense straight to the Output.",
            )


def _sequence_errors(graph: Graph, report: Report, predicts_next: bool) -> Iterator[Problem]:
    in_loops = {i for loop in graph.loops for i in loop}
    for node_id in sorted(graph.live):
        op = report.ops[node_id]
        is_stepwise = op.is_delay or (op.on_sequences == "each step" and not op.mixes_rows)
        if node_id in in_loops and not is_stepwise:
            message = f"{op.title} needs all the steps at once, so it cannot be part of a loop."
            yield Problem(node_id, "error", message)
        elif predicts_next and op.sees_later_steps:
            message = "It sees later steps, and with them the answers. Make it causal."
            yield Problem(node_id, "error", message)


def _check_whole(graph: Graph, report: Report) -> None:
    def refuse(node: int | None, message: str) -> None:
        report.problems.append(Problem(node, "error", message))

    sizes = report.layer_sizes
    sources = [i for i in graph.live if not graph[i].inputs]  # without data, sizes are unknown
    if not graph.outputs:
        refuse(None, "The network needs an Output. Drag one in from the palette.")
    elif sum(sizes.values()) > MAX_WEIGHTS:
        refuse(
            max(sizes, key=sizes.__getitem__),
            f"The network has {sum(sizes.values()):,} weights, and the limit is "
            f"{MAX_WEIGHTS:,}. Give this layer fewer units.",
        )
    elif wide := [i for i in report.widths if i in graph.live and report.widths[i] > MAX_VALUES]:
        refuse(
            wide[0],
            f"It makes {report.widths[wide[0]]:,} values of each row, and the limit is "
            f"{MAX_VALUES:,}. Use fewer filters, or pool before it.",
        )
    elif not (report.errors or sizes) and all(report.widths.get(i) for i in sources):
        refuse(next(iter(graph.outputs)), "There are no weights to learn. Add a Dense layer.")
    predicted: set[str] = set()
    for _, head in sorted(report.heads.items()):  # the newer one is at fault
        if repeated := predicted.intersection(head.targets):
            refuse(head.node, f"Another Output predicts “{min(repeated)}”. Choose another target.")
        predicted.update(head.targets)
