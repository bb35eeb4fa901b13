"""Everything that a person chooses before a run."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from talweg.data import (
    Dataset,
    DataSettings,
    Encoder,
    Encoding,
    Source,
    Table,
    TableFile,
    Task,
    prepare,
    task_of,
)
from talweg.data.encoding.numbers.encodings import NumberEncoding
from talweg.data.encoding.sequences import OfSequences
from talweg.data.guards.roles import Role
from talweg.data.split import Split
from talweg.errors import DataError, GraphError
from talweg.network import DataShape, Graph, Plan
from talweg.network.axes import PictureShape, SequenceShape
from talweg.network.kinds import Reader
from talweg.network.kinds.inputs import Place
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.templates import switch_task
from talweg.pretrained import PretrainedEncoding
from talweg.pretrained.choice import Chooser, pretrained_notes
from talweg.progress import Progress, no_progress
from talweg.series import SeriesEncoding
from talweg.series.dataset import prepare_series
from talweg.series.recognition import as_forecast
from talweg.training.settings import TrainingSettings
from talweg.values import Value
from talweg.wording import listed, quoted


def identity(source: Source) -> Source:
    """A source without its path, since a table is known by its content and how it is read."""
    if not isinstance(source, TableFile):
        return source
    return source.with_files(lambda _: {"path": "", "reading": None}).replace(cells="")


class DataKey(NamedTuple):
    """All that the encoded arrays depend on."""

    source: Source  # see `identity`
    settings: DataSettings
    targets: tuple[str | None, ...]  # None stands for the table's default target
    pretrained: tuple[Pretrained, ...] = ()  # the nodes whose frozen blocks are run on the rows

    def targets_in(self, table: Table) -> tuple[str, ...]:
        """The targets that the table has, or else its default target.

        One that it lacks is left for the graph's check to report on its node.
        """
        named = (table.default_target if name is None else name for name in self.targets)
        known = tuple(dict.fromkeys(name for name in named if name in table.names))
        return known or (table.default_target,)

    def prepare(
        self,
        table: Table,
        progress: Progress = no_progress,
        encoder: Encoder | None = None,
        split: Split | None = None,
    ) -> Dataset:
        """The table, split and encoded. A given encoder or split is used as it is."""
        if self.settings.forecast:
            return prepare_series(table, self.settings, self.targets_in(table), progress, encoder)
        choose, targets = Chooser(table, self.settings, self.pretrained), self.targets_in(table)
        dataset = prepare(table, self.settings, targets, progress, encoder, split, choose)
        dataset = replace(dataset, notes=(*pretrained_notes(dataset), *dataset.notes))
        if self.targets != (None,) or table.default_target == table.likely_target:
            return dataset
        likely = quoted(table.likely_target)
        note = f"No target was named, so it is the last column, {quoted(table.default_target)}."
        note += f" If {likely} is what you want to predict, name that as the target."
        return replace(dataset, notes=(note, *dataset.notes))


class Design(Value):
    """Everything that decides a run: the graph, the data and the settings."""

    graph: Graph
    source: Source
    data: DataSettings = DataSettings()
    training: TrainingSettings = TrainingSettings()

    @cached_property
    def data_key(self) -> DataKey:
        """The part of the design that decides the encoded arrays."""
        outputs = self.graph.outputs.values()
        named = [name for output in outputs for name in output.columns]
        default = [] if named and all(output.targets for output in outputs) else [None]
        targets = (*default, *dict.fromkeys(named))
        return DataKey(identity(self.source), self.data, targets, pretrained_in(self.graph))

    def plan(self, encoder: Encoder) -> Plan:
        """The graph, laid out for data of this encoding."""
        return Plan(self.graph, shape_of(encoder))

    def classifies(self, table: Table) -> dict[int, bool]:
        """For each Output whose target the table has, whether that target holds classes."""
        found = {}
        for node_id, output in self.graph.outputs.items():
            name = (*output.targets, table.default_target)[0]
            if output.rebuilds:
                found[node_id] = False
            elif name in table.names:
                found[node_id] = task_of(table, self.data, name) == "classify"
        return found

    def fitted_to(self, table: Table, classified_before: dict[int, bool]) -> "Design":
        """Mends the end of the network for each Output whose task has changed."""
        graph = self.graph
        for node_id, classify in self.classifies(table).items():
            if classified_before.get(node_id, classify) != classify:
                graph = switch_task(graph, node_id, classify=classify)
        return self if graph is self.graph else self.replace(graph=graph)

    def with_targets(self, output_id: int, targets: tuple[str, ...]) -> "Design":
        """The design with other targets on one Output."""
        output = self.graph.outputs[output_id].replace(targets=targets)
        return self.replace(graph=self.graph.update(output_id, op=output))

    def targets_in(self, table: Table) -> tuple[str, ...]:
        """The names of all its targets, with the table's default filled in."""
        named = (table.default_target if name is None else name for name in self.data_key.targets)
        return tuple(dict.fromkeys(named))

    def with_role(self, table: Table, name: str, role: Role) -> "Design":
        """The design with another role for one column. A new target replaces the first Output's."""
        if role == "target":
            if not self.graph.outputs:
                raise GraphError("Add an Output to the network first: it holds the target.")
            is_one = name in self.targets_in(table)
            design = self if is_one else self.with_targets(min(self.graph.outputs), (name,))
            is_group = self.data.group == name
            return design.replace(data=self.data.replace(group=None)) if is_group else design
        design = self
        for node_id, output in self.graph.outputs.items():
            targets = output.targets or (table.default_target,)
            if targets == (name,):
                raise GraphError("This column is the target. Make another one the target first.")
            if name in targets:
                design = design.with_targets(node_id, tuple(t for t in targets if t != name))
        ignored, included = (
            [other for other in names if other != name]
            for names in (self.data.ignored, self.data.included)
        )
        if role == "unused":
            ignored.append(name)
        elif table.column(name).unused_reason or name not in self.data.ignored:
            included.append(name)
        return design.replace(data=self.data.replace(ignored=ignored, included=included))

    def with_task(self, column: str, task: Task) -> "Design":
        """The design with one target taken as classes or as amounts."""
        tasks = dict(self.data.tasks) | {column: task}
        singled = tuple(p for p in self.data.against_rest if p[0] != column or task == "classify")
        data = self.data.with_changes({"forecast": False})
        return self.replace(data=data.replace(tasks=tuple(tasks.items()), against_rest=singled))

    def with_forecast(self, table: Table) -> "Design":
        """The design with its table taken as dated series. Raises DataError if it cannot be."""
        return self.replace(data=as_forecast(table, self.data, self.targets_in(table)[0]))

    def with_one_class(self, column: str, label: str | None) -> "Design":
        """Sets one class of a target against the rest. None brings back all its classes."""
        pairs = [pair for pair in self.data.against_rest if pair[0] != column]
        pairs += [] if label is None else [(column, label)]
        return self.replace(data=self.data.replace(against_rest=tuple(pairs)))

    def with_source(self, source: Source, table: Table) -> "Design":
        """The same design on another table, without what it said about columns that are gone."""
        known = {column.name for column in table.columns}
        graph = self.graph
        for node_id, output in graph.outputs.items():
            if not known.issuperset(output.columns):
                graph = graph.update(node_id, op=output.replace(targets=()))
        for node in graph.nodes:
            if isinstance(node.op, Reader) and not known.issuperset(node.op.columns):
                kept = [name for name in node.op.columns if name in known]
                graph = graph.update(node.id, op=node.op.replace(columns=kept))
        needed = {self.data.time, *(self.data.series or ()), *self.data.known}
        data = self.data.with_changes({} if needed <= known else {"forecast": False}).replace(
            group=self.data.group if self.data.group in known else None,
            time=self.data.time if self.data.time in known else None,
            seen=(),
            ignored=tuple(name for name in self.data.ignored if name in known),
            included=tuple(name for name in self.data.included if name in known),
            tasks=tuple(
                (name, task)
                for name, task in self.data.tasks
                if name in known and (task == "classify" or table.column(name).kind == "number")
            ),
            against_rest=tuple(
                (name, label)
                for name, label in self.data.against_rest
                if name in known and label in table.column(name).categories()[1]
            ),
        )
        return self.replace(graph=graph, source=source, data=data)

    def with_rows(self, source: Source, table: Table, encoder: Encoder | None) -> "Design":
        """The same design on other rows, which must have the columns that `encoder` used."""
        if encoder is None:
            return self.with_source(source, table)
        if absent := [name for name in encoder.used_columns if name not in table.names]:
            raise DataError(
                f"{table.title} lacks {listed(absent, 20)}, which this design uses. To start "
                "another job with it, open it as a table."
            )
        # Neither the order of the columns nor a new one may change the job.
        graph, tasks = self.graph, tuple((t.column, t.task) for t in encoder.targets)
        for node_id, output in graph.outputs.items():
            targets = output.targets or (encoder.targets[0].column,)
            graph = graph.update(node_id, op=output.replace(targets=targets))
        new = [name for name in table.names if name not in encoder.columns]
        data = self.data.replace(tasks=tasks, ignored=(*self.data.ignored, *new))
        return self.replace(graph=graph, data=data).with_source(source, table)


def shape_of(encoder: Encoder) -> DataShape:
    """The shape of the data that an encoder gives.

    Where an Output uses the default target, `DataKey` has put that one first.
    """
    classes = {code.column: len(code.classes) for code in encoder.targets}
    places = tuple(
        place
        for code, span in zip(encoder.inputs, encoder.slices, strict=True)
        for place in _places_of(code, span.start - 1)
    )
    tokens = {code.column: len(code.tokens) for code in encoder.targets if code.tokens}
    predicts_next = any(code.is_next for code in encoder.targets)
    picture = PictureShape(*encoder.picture) if encoder.picture else None
    first = encoder.targets[0].column
    return DataShape(
        encoder.width, classes, first, places, picture, tokens, predicts_next, encoder.horizon
    )


def pretrained_in(graph: Graph) -> tuple[Pretrained, ...]:
    """A graph's different Pretrained nodes, whether they are wired up yet or not."""
    return tuple(dict.fromkeys(n.op for n in graph.nodes if isinstance(n.op, Pretrained)))


def _places_of(code: Encoding, start: int) -> Iterator[Place]:
    place = Place(code.column, start, code.words or code.width, code.categories)
    if isinstance(code, OfSequences):
        shape, has_tokens = (
            SequenceShape(code.layout.steps, code.units),
            bool(code.kind == "tokens"),
        )
        yield place._replace(width=code.values_in_cell + 1, sequence=shape, has_tokens=has_tokens)
    elif isinstance(code, NumberEncoding):
        yield place._replace(has_flag=code.flags_missing)
    elif not code.takes_photos:
        yield place._replace(has_words=code.is_text)
    if isinstance(code, SeriesEncoding):
        if code.known:
            width = code.horizon * len(code.known)
            yield Place("known in advance", start + code.known_place.start, width)
        yield Place("Theta", start + code.theta_place.start, code.horizon, is_forecast=True)
    if isinstance(code, PretrainedEncoding):
        backbone, place = code.backbone, place._replace(backbone=code.backbone)
        yield place._replace(start=start + code.words, width=backbone.features)
        if code.unfrozen:
            shape, first = SequenceShape(code.steps, backbone.units), code.feature_place.stop
            yield place._replace(start=start + first, width=code.state_values, sequence=shape)
