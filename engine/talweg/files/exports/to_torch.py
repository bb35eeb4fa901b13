"""The export as a PyTorch module with the trained weights, and the loss to go on training it."""

from talweg.files.exports.common import Exported, flat_value
from talweg.files.exports.script import indented, script, spelled
from talweg.files.exports.torch_modules import TorchModules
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
{modules}
        self.load(MEMBERS[member], dtype)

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
    plan, modules = model.plan, TorchModules(model.plan)
    errors = []
    for index, head in enumerate(plan.heads):
        values = {"h": f"outputs[{index}]", "y": f"targets[{index}]"}
        if isinstance(head.loss, losses.Typed):
            error = f"({spelled(head.loss.term, 'torch', values)}).sum()"
        elif head.is_sequence:  # the mean over the tokens, times the number of rows
            h, y = (f"{each}.reshape(-1, {head.width})" for each in values.values())
            error = _LOSSES[type(head.loss)].format(h=h, y=y)
            error += " * len({y}) / {y}.sum()".format(**values)
        else:
            error = _LOSSES[type(head.loss)].format(**values)
        error += f" / {head.width}" if plan.shape.horizon else ""  # a mean over the periods
        weight = "" if head.weight == 1 else f"{head.weight} * "
        errors.append(f"error {'+=' if index else '='} {weight}{error}")

    def listed(nodes: list[int]) -> str:
        return ", ".join(
            spelled(flat_value(plan, modules.names, i), "torch", modules.top.variables)
            for i in nodes
        )

    network = _NETWORK.format(
        name="Member" if model.count > 1 else "Network",
        modules=indented([*modules.top.parts, *modules.ties], 2),
        forward=indented(modules.top.forward, 2),
        logits=listed([head.signal for head in plan.heads]),
        outputs=listed([head.source for head in plan.heads]),
        errors=indented(errors, 1),
    )
    network += "\n\nNetwork = Ensemble" if model.count > 1 else ""
    code = "\n\n".join([*modules.classes, network])
    return script(
        model, "torch", code, ["loss", "encode", "encode_targets", "predict"], modules.paths
    )
