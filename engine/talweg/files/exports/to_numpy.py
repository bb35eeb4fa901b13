"""The export as one Python file that needs only NumPy."""

from collections.abc import Mapping

from talweg.files.exports.common import (
    Exported,
    edges_of,
    flat_value,
    holder_of,
    inner_nodes,
    mask_of,
    value_names,
)
from talweg.files.exports.loops import at_step, loop_lines
from talweg.files.exports.script import assignment, indented, script, spelled
from talweg.network import Node
from talweg.training import Model


def exported(model: Model) -> Exported:
    """Exports a model as a Python file that needs only NumPy."""
    plan, names = model.plan, value_names(model.plan)
    terms = {node.id: term for node, _, term in inner_nodes(plan, names)}

    def line(node: Node, own: Mapping[str, str]) -> str:
        parameters = plan.layers[node.id].parameters if node.id in plan.layers else ()
        arrays = {
            x.name: f"layers[{names[holder_of(plan, node.id)]!r}].{x.name}" for x in parameters
        }
        return assignment(names[node.id], spelled(terms[node.id], "numpy", {**own, **arrays}), node)

    lines = [f"mask = {spelled(mask, 'numpy', {})}"] if (mask := mask_of(plan)) else []
    for stage in plan.stages:
        if stage in plan.loops:
            entries = {names[i]: at_step(names[i]) for i in edges_of(plan, stage)[0]}
            step = [line(node, entries) for node in stage if not node.op.is_delay]
            lines += loop_lines(plan, stage, step, names, "numpy")
        elif stage[0].id in terms:
            lines.append(line(stage[0], {}))
    outputs = ", ".join(
        spelled(flat_value(plan, names, head.source), "numpy", {}) for head in plan.heads
    )
    body = indented([*lines, f"return [{outputs}]"], 1)
    return script(model, "numpy", f"def member(x, layers):\n{body}", ["predict"], names)
