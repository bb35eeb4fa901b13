"""The ONNX export. It computes in doubles, as Talweg does when it predicts."""

import json
from functools import partial, reduce

import numpy as np
from onnx import TensorProto, helper

from talweg.data.wording import quoted
from talweg.files.exports import onnx_inputs
from talweg.files.exports.common import (
    Exported,
    ExportedTarget,
    inner_nodes,
    targets_of,
    value_names,
)
from talweg.files.exports.onnx_graph import OnnxGraph
from talweg.training import Model

# Older than the library's own, so that older runtimes read the file too.
_IR_VERSION, _OPSETS = 8, {"": 17, "ai.onnx.ml": 2}


def exported(model: Model) -> Exported:
    """The bytes of the file."""
    encoder, targets = model.encoder, targets_of(model)
    outputs: dict[str, tuple[int, list[str | int]]] = {}
    for code, _, _, suffix, _ in targets:
        kind = TensorProto.STRING if code.classes else TensorProto.DOUBLE
        outputs[f"prediction{suffix}"] = kind, ["N"]
        if code.classes:
            outputs[f"probabilities{suffix}"] = TensorProto.DOUBLE, ["N", len(code.classes)]
    columns = [code.column for code in encoder.inputs]
    if categories := [code.column for code in encoder.inputs if code.kind == "category"]:
        outputs["unseen"] = TensorProto.BOOL, ["N", len(categories)]
    graph = OnnxGraph([*outputs, *columns])
    inputs = {c: graph.unused(f"{c}_input") if c in outputs else c for c in columns}

    graph.scope = "encode"
    features, unseen = onnx_inputs.encoded(graph, encoder, inputs)
    if unseen:
        graph("Concat", *unseen, axis=1, out="unseen")
    members = [_network(graph, member, features) for member in model.members]
    graph.scope, values = "decode", members[0]
    for source in {head.source for head in model.plan.heads} if members[1:] else ():
        total = reduce(partial(graph, "Add"), (member[source] for member in members))
        values[source] = graph("Div", total, len(members))
    for target in targets:
        (_classes if target.code.classes else _amount)(graph, values[target.head.source], target)

    whole = helper.make_graph(
        graph.nodes,
        "network",
        [onnx_inputs.declared(code, inputs[code.column]) for code in encoder.inputs],
        [helper.make_tensor_value_info(name, *form) for name, form in outputs.items()],
        graph.constants,
    )
    opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
    proto = helper.make_model(
        whole, ir_version=_IR_VERSION, opset_imports=opsets, producer_name="Talweg"
    )
    classes = {f"classes{t.suffix}": json.dumps(t.code.classes) for t in targets if t.code.classes}
    helper.set_model_props(proto, classes | ({"unseen": json.dumps(categories)} if unseen else {}))
    renamed = (
        f"The input for {quoted(column)} is called {quoted(name)}, since an output has its name."
        for column, name in inputs.items()
        if name != column
    )
    return Exported(proto.SerializeToString(), (*onnx_inputs.input_notes(encoder), *renamed))


def _network(graph: OnnxGraph, model: Model, inputs: str) -> dict[int, str]:
    """Gives the name of each node's value in the graph."""
    plan, names = model.plan, value_names(model.plan)
    values = {"x": inputs}
    for node, term in inner_nodes(plan, names):
        graph.scope = names[node.id]
        if layer := plan.layers.get(node.id):
            # They are stored in the precision that they were trained in.
            values |= {name: graph.double(x) for name, x in layer.named(model.weights).items()}
        values[names[node.id]] = str(graph.term(term, values))
    return {node_id: values[name] for node_id, name in names.items() if name in values}


def _amount(graph: OnnxGraph, h: str, target: ExportedTarget) -> None:
    scaled = graph("Mul", _unit(graph, h, target.unit), target.code.scale)
    amounts = graph("Add", scaled, target.code.center)
    for operator, edge in (("Max", target.code.floor), ("Min", target.code.ceiling)):
        amounts = amounts if edge is None else graph(operator, amounts, edge)
    graph("Identity", amounts, out=f"prediction{target.suffix}")


def _classes(graph: OnnxGraph, h: str, target: ExportedTarget) -> None:
    """As `Head.decide` and `Head.probabilities`."""
    low, units = target.head.low, np.array([1], np.int64)
    shares = graph("Min", graph("Max", graph("Div", graph("Sub", h, low), 1 - low), 0), 1)
    if target.head.width == 1:
        above = graph("Greater", _unit(graph, h, 0), (1 + low) / 2)
        chosen = graph("Cast", above, to=TensorProto.INT64)
        shares = graph("Concat", graph("Sub", 1, shares), shares, axis=1)
    else:
        chosen = graph("ArgMax", h, axis=1, keepdims=0)
        silent = graph("Equal", graph("ReduceSum", shares, units), 0)
        shares = graph("Add", shares, graph.double(silent))
    if target.priors:
        shares = graph("Mul", shares, np.array(target.priors))
    graph("Div", shares, graph("ReduceSum", shares, units), out=f"probabilities{target.suffix}")
    labels = np.array(target.code.classes, object)
    graph("Gather", labels, chosen, out=f"prediction{target.suffix}")


def _unit(graph: OnnxGraph, h: str, unit: int) -> str:
    return graph("Gather", h, np.array(unit, np.int64), axis=1)
