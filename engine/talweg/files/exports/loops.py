"""A loop as Python's own `for`, for the two Python exports."""

from collections.abc import Mapping, Sequence

from talweg.files.exports.common import edges_of
from talweg.files.exports.script import Library
from talweg.network import Node, Plan

_ZEROS = {"numpy": "np.zeros((len(mask), {}))", "torch": "mask.new_zeros(len(mask), {})"}


def at_step(variable: str) -> str:
    """The name, within a loop, of one step of a sequence from outside."""
    return f"{variable}_t"


def loop_lines(
    plan: Plan,
    loop: Sequence[Node],
    body: Sequence[str],
    variables: Mapping[int, str],
    library: Library,
) -> list[str]:
    """The lines that run a loop. Its `body` computes one step of each node but the States."""
    (entries, exits), states = edges_of(plan, loop), [node for node in loop if node.op.is_delay]
    stack = "np.stack" if library == "numpy" else "torch.stack"
    before, step, after = list[str](), list[str](), list[str]()
    for i in entries:
        before.append(
            f"{variables[i]}_steps = {variables[i]}.reshape(-1, {plan.steps}, {plan.units[i]})"
        )
        step.append(f"{at_step(variables[i])} = {variables[i]}_steps[:, t]")
    step += body
    for state in states:
        before.append(f"{variables[state.id]} = {_ZEROS[library].format(plan.units[state.id])}")
    for i in exits:
        before.append(f"{variables[i]}_steps = []")
        step.append(f"{variables[i]}_steps.append({variables[i]})")
        after.append(
            f"{variables[i]} = {stack}({variables[i]}_steps, 1).reshape(-1, {plan.units[i]})"
        )
    for state in states:
        source = variables[state.inputs[0]]
        step.append(
            f"{variables[state.id]} = {at_step(source) if state.inputs[0] in entries else source}"
        )
    return [*before, f"for t in range({plan.steps}):", *(f"    {line}" for line in step), *after]
