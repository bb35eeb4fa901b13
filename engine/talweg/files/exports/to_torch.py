"""The export as a PyTorch module with the trained weights, and the loss to go on training it."""

from talweg.files.exports.common import Exported, inner_nodes, value_names
from talweg.files.exports.script import assignment, indented, script, spelled
from talweg.network import losses
from talweg.training import Model

_LOSSES = {
    losses.Squared: 'F.mse_loss({h}, {y}, reduction="sum")',
    losses.Absolute: 'F.l1_loss({h}, {y}, reduction="sum")',
    losses.Hinge: "F.relu(1 - {y} * {h}).sum()",
    losses.SoftmaxCrossEntropy: 'F.cross_entropy({h}, {y}, reduction="sum")',
    losses.SigmoidCrossEntropy: 'F.binary_cross_entropy_with_logits({h}, {y}, reduction="sum")',
}


def exported(model: Model) -> Exported:
    """The bytes of the file."""
    plan, names = model.plan, value_names(model.plan)
    modules, forward = [], []
    for node, term in inner_nodes(plan, names):
        name = names[node.id]
        if module := node.op.torch_module(plan.widths[node.inputs[0]], plan.widths[node.id]):
            if node.id in plan.layers and plan.layers[node.id].op.frozen:
                module += ".requires_grad_(False).eval()"
            modules.append(f"self.{name} = {module}")
            value = f"self.{name}({', '.join(names[i] for i in node.inputs)})"
        else:
            value = spelled(term, "torch", {})
        forward.append(assignment(name, value, node))
    errors = []
    for index, head in enumerate(plan.heads):
        error = _LOSSES[type(head.loss)].format(h=f"outputs[{index}]", y=f"targets[{index}]")
        weight = "" if head.weight == 1 else f"{head.weight} * "
        errors.append(f"error {'+=' if index else '='} {weight}{error}")
    several = len(plan.heads) > 1
    return script(
        model,
        "torch",
        modules=indented(modules, 2),
        forward=indented(forward, 2),
        logits=", ".join(names[head.signal] for head in plan.heads),
        outputs=", ".join(names[head.source] for head in plan.heads),
        # With one Output, the module gives a plain tensor, as PyTorch's users expect.
        for_loss="network(x, logits=True)" if several else "[network(x, logits=True)]",
        for_answers="network(x)" if several else "[network(x)]",
        errors=indented(errors, 1),
    )
