"""The export as one Python file that needs only NumPy."""

from talweg.files.exports.common import Exported, inner_nodes, value_names
from talweg.files.exports.script import assignment, indented, script, spelled
from talweg.network.kinds.terms import BIASES, WEIGHTS
from talweg.training import Model


def exported(model: Model) -> Exported:
    plan, names, lines = model.plan, value_names(model.plan), []
    for node, term in inner_nodes(plan, names):
        name = names[node.id]
        own = {str(part.head): f"LAYERS[{name!r}].{part.head}" for part in (WEIGHTS, BIASES)}
        lines.append(assignment(name, spelled(term, "numpy", own), node))
    outputs = ", ".join(names[head.source] for head in plan.heads)
    return script(model, "numpy", forward=indented(lines, 1), outputs=outputs)
