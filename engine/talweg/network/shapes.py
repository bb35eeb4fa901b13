"""Works out each node's shape and parameters, and says where they do not fit."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

from talweg.errors import GraphError
from talweg.network.axes import ListShape, SequenceShape, Shape, at_one_step, spelled
from talweg.network.expansion import is_inner
from talweg.network.graph import Graph
from talweg.network.heads import DataShape, Head, head_for, head_of
from talweg.network.kinds import Kind, Neurons, Output, Reader, Weighted
from talweg.network.kinds.base import Parameter
from talweg.network.kinds.inputs import Place
from talweg.network.node import Node
from talweg.network.pretrained import FINE_TUNING_PACE, with_unfrozen_blocks

Severity = Literal["error", "warning", "hint"]


@dataclass(frozen=True)
class Problem:
    """Something wrong with a graph, in plain words."""

    node: int | None  # None for the graph as a whole
    severity: Severity  # only an error prevents training
    message: str


@dataclass
class Report:
    """A graph's inferred shapes and its problems.

    A node whose width is unknown is absent from the mappings.
    """

    graph: Graph = field(default_factory=Graph)  # as it runs, with its groups written out
    shapes: dict[int, Shape] = field(default_factory=dict)
    widths: dict[int, int] = field(default_factory=dict)
    parameters: dict[int, tuple[Parameter, ...]] = field(default_factory=dict)
    # For each layer whose width can be automatic, the width that the data or a skip needs.
    followers: dict[int, int] = field(default_factory=dict)
    heads: dict[int, Head] = field(default_factory=dict)
    readers: dict[int, Reader] = field(default_factory=dict)  # each knowing its columns' places
    ops: dict[int, Kind] = field(default_factory=dict)  # with what the data decides filled in
    problems: list[Problem] = field(default_factory=list)

    @property
    def errors(self) -> list[Problem]:
        """The problems that stop the graph from running."""
        return [problem for problem in self.problems if problem.severity == "error"]

    def matrix_shape(self, node_id: int) -> tuple[int, int]:
        """The shape of a node's trainable parameters as one matrix, or (0, 0) if it has none."""
        shapes = [each.shape for each in self.parameters.get(node_id, ()) if each.trains]
        return sum(math.prod(shape[:-1]) for shape in shapes), shapes[0][-1] if shapes else 0

    def units(self, node_id: int, usual: int = 0) -> int:
        """How many units or maps a node has, or `usual` while that is unknown."""
        return self.shapes[node_id].units if node_id in self.shapes else usual

    def weight_count(self, node_id: int) -> int:
        """How many numbers are in a node's matrix."""
        return math.prod(self.matrix_shape(node_id))

    @property
    def layer_sizes(self) -> dict[int, int]:
        """The number of weights in each layer that leads to an Output. Shared ones count once."""
        own = self.graph.live - self.graph.owners.keys()
        return {node: self.weight_count(node) for node in self.parameters if node in own}

    @property
    def total_weights(self) -> int:
        """How many weights the network has in all."""
        return sum(self.layer_sizes.values())

    def refusal(self) -> str:
        """The first error, with its node's name, or ""."""
        for problem in self.errors:
            place = "" if problem.node is None else f"{self.graph.labels[problem.node]}: "
            return place + problem.message
        return ""


def infer_shapes(graph: Graph, shape: DataShape | None) -> Report:
    """Infers each node's shape, and reports problems instead of raising.

    Without the data's shape, it reports what does not depend on that.
    """
    states: dict[int, Shape] = {}
    while True:  # a State comes before what feeds it, so its shape is known only from a first pass
        report = Report(graph, followers=output_followers(graph, shape))
        for node in graph.ordered:
            with _reporting(report, node):
                _measure(graph, node, shape, report, states.get(node.id))
        delays = [node for node in graph.nodes if node.op.is_delay]
        found = {n.id: _state_shape(n, shape, report) for n in delays if n.id not in states}
        if not any(found.values()):
            break
        states |= {i: own for i, own in found.items() if own}
    for node in delays:
        with _reporting(report, node):
            _check_state(node, shape, report)
    return report


@contextmanager
def _reporting(report: Report, node: Node) -> Iterator[None]:
    try:
        yield
    except GraphError as error:
        severity: Severity = "error" if node.id in report.graph.live else "warning"
        report.problems.append(Problem(node.id, severity, str(error)))


def _state_shape(state: Node, data: DataShape | None, report: Report) -> Shape | None:
    """A State's shape, from the nearest node behind it whose width is known."""
    sequence = data and data.sequence and data.sequence.sequence
    behind = list(state.inputs)
    for node in map(report.graph.__getitem__, behind if sequence else ()):
        if sequence and node.id in report.shapes:
            return sequence._replace(units=report.shapes[node.id].units)
        behind += (i for i in node.sources if node.op.keeps_width and i not in behind)
    return None


def _check_state(state: Node, data: DataShape | None, report: Report) -> None:
    if not (data and state.inputs):
        return
    if not data.sequence:
        raise GraphError("A State remembers the step before, so it needs data that has sequences.")
    source, own = report.graph[state.inputs[0]], report.shapes.get(state.id)
    if source.op.is_delay:
        raise GraphError("A State cannot feed a State. Put a Linear node between the two.")
    if own is None and not report.errors:
        raise GraphError("Nothing in its loop decides its width. Put a Dense layer before it.")
    if own and (given := report.shapes.get(source.id, own)) != own:
        raise GraphError(
            f"It holds a sequence of {spelled(own)}, but {report.graph.labels[source.id]} gives "
            f"{spelled(given)}. Give the loop's layers the same width, and feed it a sequence."
        )


def output_followers(graph: Graph, shape: DataShape | None) -> dict[int, int]:
    """The width that the data requires of each Dense layer that sets an Output's width.

    It walks back from each Output. Without the data, the widths are 0.
    """
    widths: dict[int, int] = {}
    for output_id, output in graph.outputs.items():
        targets = shape.targets_of(output) if shape else ()
        try:
            width = head_for(targets, shape).width_for(targets, shape) if shape else 0
        except GraphError:
            continue  # reported at the Output
        reached = {output_id}
        for node in reversed(graph.ordered):
            if node.id in reached and node.op.keeps_width:
                reached.update(node.inputs, node.muted)
        has_two_classes = shape is not None and shape.classes.get(targets[0]) == 2
        if has_two_classes and not any(graph[i].op.mixes_units for i in reached):
            width = 1
        picture = shape.picture if shape and output.rebuilds else None
        for node_id in reached:
            if isinstance(op := graph[node_id].op, Neurons):
                makes_maps = op.shape_alone() is None
                widths.setdefault(node_id, picture.channels if picture and makes_maps else width)
    return widths


def _bound(graph: Graph, op: Reader, data: DataShape) -> Reader:
    taken: set[Place] = set()
    for node in graph.nodes:
        if isinstance(node.op, Reader) and node.op.is_exclusive and node.id in graph.live:
            with suppress(GraphError):  # reported on that node
                taken.update(node.op.bound(data.places).places)
    return op.bound(data.places, taken).model_copy(update={"picture": data.picture})


def running_graph(graph: Graph, data: DataShape | None) -> Graph:
    """The graph that runs on some data: `active`, with no columnless branch into a Concatenate.

    One design thus serves on when the table loses its only category, or its only number.
    """
    graph, gone = with_unfrozen_blocks(graph.active, data), set[int]()
    for node in graph.ordered if data else ():
        if isinstance(node.op, Reader) and data and not node.op.columns:
            gone |= set() if _bound(graph, node.op, data).places else {node.id}
        elif node.inputs and gone.issuperset(node.inputs):
            gone.add(node.id)
    joins = [n for n in graph.nodes if n.id not in gone and gone.intersection(n.inputs)]
    if not joins or any(node.op.needs_every_input for node in joins):
        return graph
    return graph.without(gone | {node.id for node in joins if len({*node.inputs} - gone) == 1})


def _joined_skip(graph: Graph, node_id: int) -> int:
    """The earlier node whose value a layer's own is added to or multiplied by, or else -1."""
    last = node_id
    while len(fed := graph.consumers[last]) == 1 and (node := graph[fed[0]]).op.keeps_width:
        if node.op.is_join:
            others = (*node.inputs, *node.muted)
            return next((i for i in others if graph.depths[i] < graph.depths[node_id]), -1)
        last = node.id
    return -1


def _steps_taken_singly(op: Kind, inputs: list[Shape]) -> int:
    """The number of steps, if a node is to act on each step of its inputs alone. Otherwise 0."""
    sequences = [each for each in inputs if isinstance(each, SequenceShape)]
    if not sequences or op.on_sequences == "whole":
        return 0
    if op.on_sequences == "never":
        raise GraphError(
            f"{op.title} cannot take a sequence. Put Last step, Step mean or Flatten before it."
        )
    if len(sequences) < len(inputs):
        raise GraphError(
            "Some of its inputs are sequences, and some are not. Put Last step or Step mean after "
            "the sequences."
        )
    return sequences[0].steps


def _check_sharing(graph: Graph, node_id: int, owner: int, report: Report) -> None:
    own, other = (
        (type(op), getattr(op, "frozen", False)) for op in (graph[node_id].op, graph[owner].op)
    )
    if own != other:
        raise GraphError(
            f"It shares the weights of {graph.labels[owner]}, which is another kind of layer, or "
            "frozen where this one is not. Stop sharing them."
        )
    if report.parameters.get(node_id) != report.parameters[owner]:
        needed, given = (spelled(report.matrix_shape(i)) for i in (node_id, owner))
        raise GraphError(
            f"It shares the weights of {graph.labels[owner]}, which are {given}, but it needs "
            f"{needed}. Give both inputs of the same width, or stop sharing them."
        )


def _measure(
    graph: Graph, node: Node, data: DataShape | None, report: Report, state: Shape | None
) -> None:
    def record(shape: Shape) -> None:
        report.shapes[node.id], report.widths[node.id] = shape, math.prod(shape)

    known = [report.shapes[i] for i in node.sources if i in report.shapes]
    op = report.ops[node.id] = node.op.for_task(predicts_next=bool(data and data.predicts_next))
    if isinstance(op, Reader) and data:
        op = report.ops[node.id] = report.readers[node.id] = _bound(graph, op, data)
        if not op.places:
            raise GraphError(op.unfed)
        known = [ListShape(data.inputs)]
    if isinstance(op, Neurons):
        if (skip := report.shapes.get(_joined_skip(graph, node.id))) is not None:
            makes_maps = op.shape_alone() is None
            report.followers.setdefault(
                node.id, skip.units if makes_maps else math.prod(at_one_step(skip))
            )
        if op.follow_data and node.id in report.followers:
            op = op.model_copy(update={"units": report.followers[node.id]})
        if not op.units:
            known = []
        elif shape := op.shape_alone():
            record(shape)  # shown even while its input is unknown
    wired = {*node.inputs, *node.muted} if node.inputs else set()
    if len(wired) < op.min_inputs:
        raise GraphError(
            f"It needs at least {op.min_inputs} inputs. Wire another branch into it."
            if node.inputs
            else op.unfed
        )
    if state:
        record(state)
    if not known or len(known) < len(node.inputs):
        return  # the cause is reported further up
    steps = _steps_taken_singly(op, known)
    known = [at_one_step(each) for each in known] if steps else known
    record(SequenceShape(steps, op.shape(known).units) if steps else op.shape(known))
    if isinstance(op, Weighted):
        own = op.parameters(known[0])
        if is_inner(node.id):  # weight decay would pull it away from what it has learned
            own = tuple(each._replace(pace=FINE_TUNING_PACE, decays=False) for each in own)
        report.parameters[node.id] = own
    if (owner := graph.owners.get(node.id, -1)) in report.parameters:
        _check_sharing(graph, node.id, owner, report)
    if isinstance(op, Neurons) and op.initial == "typed":
        rows, units = report.matrix_shape(node.id)
        if [len(row) for row in op.typed] != [units] * rows:
            raise GraphError(
                f"Its typed weights must be {rows} rows (the biases, then one for each input) "
                f"of {units}. Type them again, or choose other initial weights."
            )
    if isinstance(op, Output) and data:
        report.heads[node.id] = head_of(graph, node.id, known[0], data)
