"""Turns options into a graph, and into edits of one."""

from argparse import Namespace

from talweg.data import Table
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.groups.links import with_settings
from talweg.network.kinds import Dense
from talweg.network.templates import with_loss


def edited(arguments: Namespace, graph: Graph, table: Table) -> Graph:
    for text in arguments.loss or ():
        outputs, name = _outputs_and_value(text, graph, table)
        for node_id in outputs:
            graph = with_loss(graph, node_id, name)
    for text in arguments.output_weight or ():
        outputs, weight = _outputs_and_value(text, graph, table)
        graph = _changed(graph, outputs, weight=weight)
    for text in arguments.initial or ():
        layers, rule = _layers_and_value(text, graph)
        if rule.isalpha():
            graph = _changed(graph, layers, initial=rule.lower())
        else:
            graph = _changed(graph, layers, initial="normal", spread=rule)
    for text in arguments.weights or ():
        layers, rows = _layers_and_value(text, graph)
        typed = [row.replace(",", " ").split() for row in rows.split(";")]
        graph = _changed(graph, layers, initial="typed", typed=typed)
    if arguments.freeze is not None:
        graph = _changed(graph, _layers(graph), frozen=False)
        if arguments.freeze != "none":
            graph = _changed(graph, _layers(graph, arguments.freeze), frozen=True)
    return graph


def _changed(graph: Graph, ids: list[int], **changes: object) -> Graph:
    for node_id in ids:
        graph = with_settings(graph, node_id, changes)
    return graph


def _layers(graph: Graph, numbers: str = "") -> list[int]:
    """The Dense layers with these numbers, as on the canvas, or all of them."""
    dense = [n.id for n in graph.ordered if isinstance(n.op, Dense) and n.id in graph.live]
    by_number = {str(graph.numbers[node_id] or 1): node_id for node_id in dense}
    try:
        return [by_number[n.strip()] for n in numbers.split(",")] if numbers else dense
    except KeyError as unknown:
        raise SettingsError(
            f"There is no Dense layer {unknown}. They are numbered {', '.join(by_number)}."
        ) from None


def _layers_and_value(text: str, graph: Graph) -> tuple[list[int], str]:
    numbers, _, value = text.rpartition("=")
    return _layers(graph, numbers), value.strip()


def _outputs_and_value(text: str, graph: Graph, table: Table) -> tuple[list[int], str]:
    column, _, value = text.rpartition("=")
    if not column:
        return list(graph.outputs), value
    name, default = table.column(column).name, (table.default_target,)
    outputs = [i for i, output in graph.outputs.items() if name in (output.targets or default)]
    if not outputs:
        raise SettingsError(f"No Output predicts “{name}”. Name it with --target.")
    return outputs, value
