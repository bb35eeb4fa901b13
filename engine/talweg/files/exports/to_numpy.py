"""The export as one Python file that needs only NumPy."""

from talweg.files.exports.common import Exported, flat_value, holder_of, inner_nodes, value_names
from talweg.files.exports.script import assignment, indented, script, spelled
from talweg.training import Model


def exported(model: Model) -> Exported:
    """Exports a model as a Python file that needs only NumPy."""
    plan, names, lines = model.plan, value_names(model.plan), []
    for node, _, term in inner_nodes(plan, names):
        parameters = plan.layers[node.id].parameters if node.id in plan.layers else ()
        own = {
            each.name: f"layers[{names[holder_of(plan, node.id)]!r}].{each.name}"
            for each in parameters
        }
        lines.append(assignment(names[node.id], spelled(term, "numpy", own), node))
    outputs = ", ".join(
        spelled(flat_value(plan, names, head.source), "numpy", {}) for head in plan.heads
    )
    body = indented([*lines, f"return [{outputs}]"], 1)
    return script(model, "numpy", f"def member(x, layers):\n{body}", ["predict"], names)
