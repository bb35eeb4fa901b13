"""The export as a PyTorch module with the trained weights, and the loss to go on training it."""

from talweg.files.exports.common import Exported, flat_value, inner_nodes, value_names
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
_NETWORK = '''
class {name}(Trained):
    def __init__(self, dtype=torch.float32, member=0):
        super().__init__()
        layers = MEMBERS[member]
{modules}
        self.load(layers, dtype)

    def forward(self, x, logits=False):
        """What reaches each Output. `logits` leaves out the activation before a cross-entropy."""
{forward}
        if logits:
            return {logits}
        return {outputs}


def summed_error(outputs, targets):
{errors}
    return error
'''


def exported(model: Model) -> Exported:
    """Exports a model as a Python file with a PyTorch module."""
    plan, names = model.plan, value_names(model.plan)
    modules, forward = [], []
    for node, given, term in inner_nodes(plan, names):
        name = names[node.id]
        layer = plan.layers.get(node.id)
        if module := node.op.torch_module(
            plan.shapes[(*node.inputs, node.id)[0]], plan.shapes[node.id]
        ):
            if layer and layer.op.frozen:
                module += ".requires_grad_(False).eval()"
            modules.append(f"self.{name} = {module}")
            value = f"self.{name}({spelled(given[0], 'torch', {})})"
        elif layer:
            trained = [
                each.name for each in layer.parameters if each.trains and not layer.op.frozen
            ]
            modules.append(f"self.{name} = holding(layers[{name!r}], {trained})")
            own = {each.name: f"self.{name}.{each.name}" for each in layer.parameters}
            value = spelled(term, "torch", own)
        else:
            value = spelled(term, "torch", {})
        forward.append(assignment(name, value, node))
    errors = []
    for index, head in enumerate(plan.heads):
        values = {"h": f"outputs[{index}]", "y": f"targets[{index}]"}
        if isinstance(head.loss, losses.Typed):
            error = f"({spelled(head.loss.term, 'torch', values)}).sum()"
        else:
            error = _LOSSES[type(head.loss)].format(**values)
        weight = "" if head.weight == 1 else f"{head.weight} * "
        errors.append(f"error {'+=' if index else '='} {weight}{error}")

    def listed(nodes: list[int]) -> str:
        return ", ".join(spelled(flat_value(plan, names, i), "torch", {}) for i in nodes)

    network = _NETWORK.format(
        name="Member" if model.count > 1 else "Network",
        modules=indented(modules, 2),
        forward=indented(forward, 2),
        logits=listed([head.signal for head in plan.heads]),
        outputs=listed([head.source for head in plan.heads]),
        errors=indented(errors, 1),
    )
    network += "\n\nNetwork = Ensemble" if model.count > 1 else ""
    return script(model, "torch", network, ["loss", "encode", "encode_targets", "predict"])
