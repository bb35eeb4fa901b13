"""What a user asks for. The command line, the API and the window all set up a network from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from talweg.data import Column, Dataset, DataSettings, Source, Table, Task
from talweg.data.settings import NOT_OF_FORECASTS, OF_FORECASTS, input_columns, is_sequence
from talweg.errors import SettingsError
from talweg.network import Graph
from talweg.network.kinds import Dense, Output, Softmax
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.kinds.theta import Theta
from talweg.network.templates import chain, with_loss
from talweg.pretrained import PretrainedEncoding
from talweg.pretrained.choice import WithoutWeights, fetch_models, models_for
from talweg.progress import Progress, no_progress
from talweg.series.recognition import (
    amount_to_forecast,
    as_forecast,
    dates_or_names_series,
    is_plainly_series,
)
from talweg.training.design import DataKey, Design, pretrained_in
from talweg.training.recipes.defaults import Architecture, default_graph, default_training
from talweg.training.settings import TrainingSettings

_TEXT_VALIDATION = 0.05
_NOT_NAMED = None, "auto", "none"


@dataclass(frozen=True)
class Job:
    """The choices that a user has named.

    Everything else gets a default that suits the data, and naming a default changes nothing.
    """

    targets: tuple[str, ...] = ()  # with none, the table's default
    task: Task | Literal["forecast"] | None = None
    one_class: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)  # fields of `DataSettings`
    training: Mapping[str, Any] = field(default_factory=dict)  # fields of `TrainingSettings`
    shape: Architecture = field(default_factory=Architecture)
    loss: str | None = None
    graph: Graph | None = None  # a given network, in place of `shape`
    spell: Callable[[str], str] = str  # how its user writes a setting's name, for messages

    def check(self) -> None:
        """Raises at once, before a long read, for settings that no table would allow."""
        self.training_settings(TrainingSettings(members=2))
        if self.graph and (given := [n for n, x in self.shape._asdict().items() if x is not None]):
            raise SettingsError(
                f"{self.spell(given[0])} has no effect when a graph is given. Leave it out."
            )

    def data_settings(self, table: Table, before: DataSettings | None = None) -> DataSettings:
        """The data settings from `before`, with the named ones applied.

        A setting that would have no effect is refused.
        """
        changes, named = dict(self.data), self._targets_in(table)
        for name in changes.keys() & {"group", "time"}:
            changes[name] = table.column(changes[name]).name
        for name in changes.keys() & {"series", "known"}:
            changes[name] = tuple(table.column(each).name for each in changes[name])
        if "test" in changes and table.test_start is not None:
            changes.setdefault("own_test", False)
        arrays = [c for c in table.columns if c.is_plain_array]
        if arrays and self._is_for_sequences:
            changes["sequences"] = True
        elif before is None and any(column.is_padded for column in arrays):
            changes.setdefault("sequences", True)
        if table.text and before is None:  # so many characters judge a network well enough
            changes.setdefault("validation", _TEXT_VALIDATION)
        if self.task and self.task != "forecast":
            changes["tasks"] = [(name, self.task) for name in named]
        changes |= {"against_rest": [(named[0], self.one_class)]} if self.one_class else {}
        ways = {name: changes[name] for name in changes.keys() & {"split", "group", "time"}}
        settings = (before or DataSettings()).with_changes(ways).replace(**changes)
        if before is None and self._is_forecast(table, settings, named):
            settings = as_forecast(table, settings, named[0])
        if idle := [name for name in self.data if not settings.applies(name)]:
            name = self.spell(idle[0])
            raise SettingsError(f"{name} has no effect with these settings. Leave it out.")
        return settings

    def training_settings(self, before: TrainingSettings) -> TrainingSettings:
        """The training settings from `before`, with the named ones applied.

        A setting that would have no effect is refused. Naming another validation share turns folds
        off.
        """
        changes, usual = self.training, DataSettings().validation
        implied: dict[str, Any] = {"batches": "mini"} if "batch_size" in changes else {}
        is_ensemble = changes.get("members", before.members) > 1
        if is_ensemble and self.data.get("validation", usual) != usual:
            implied["folds"] = False
        settings = before.replace(**{**implied, **changes})
        if idle := [name for name in changes if not settings.applies(name)]:
            raise SettingsError(
                f"{self.spell(idle[0])} has no effect with these settings (the optimizer is "
                f"{settings.optimizer.replace('_', '-')}). Leave it out."
            )
        return settings

    def pretrained_nodes(self, table: Table, data: DataSettings) -> tuple[Pretrained, ...]:
        """The Pretrained nodes that its network may come to have."""
        if self.graph:
            return pretrained_in(self.graph)
        if self.shape.pretrained == "none":
            return ()
        columns, node = self._inputs_in(table, data), self.shape.pretrained_node
        is_possible = not (data.forecast or any(is_sequence(column, data) for column in columns))
        return (node,) if is_possible and models_for(columns, [node]) else ()

    def set_up(
        self,
        source: Source,
        table: Table,
        progress: Progress = no_progress,
        announce: Callable[[str], object] = str,
    ) -> tuple[Design, Dataset]:
        """A new design for a table, with its data.

        It downloads any pretrained model that the design needs, and says so first with `announce`.
        """
        if not self.targets and (target := self.usual_target(table)) != table.default_target:
            return replace(self, targets=(target,)).set_up(source, table, progress, announce)
        data = self.data_settings(table)
        key = DataKey(source, data, self.targets or (None,), self.pretrained_nodes(table, data))
        key = Design(graph=self.graph, source=source, data=data).data_key if self.graph else key
        fetch_models(self._inputs_in(table, data), key.pretrained, progress, announce)
        dataset = key.prepare(table, progress)
        is_used = any(isinstance(code, PretrainedEncoding) for code in dataset.encoder.inputs)
        if not is_used and (self.shape.unfrozen or self.shape.pretrained not in _NOT_NAMED):
            raise SettingsError(
                f"{self.spell('unfrozen' if self.shape.unfrozen else 'pretrained')} needs photos "
                "or a column of free text, and a pretrained model that reads them."
            )
        if self.shape.pretrained == "none" or (self.graph and not key.pretrained):
            notes = tuple(note for note in dataset.notes if not isinstance(note, WithoutWeights))
            dataset = replace(dataset, notes=notes)
        return self.design(source, data, dataset), dataset

    def usual_target(self, table: Table, usual: str = "") -> str:
        """The `usual` or default target. A table of series that ends in their names has another."""
        usual = usual or table.default_target
        amount = amount_to_forecast(table, usual)
        if amount == usual or not self._is_forecast(table, None, [amount]):
            return usual
        is_asked = self.task or self.data.keys() & {*OF_FORECASTS}
        return amount if is_asked or dates_or_names_series(table, usual, amount) else usual

    def _is_forecast(self, table: Table, settings: DataSettings | None, targets: list[str]) -> bool:
        """Whether a forecast is asked for, or is what the table is plainly for."""
        if self.task:
            return self.task == "forecast"
        nodes = self.graph.nodes if self.graph else ()
        if self.data.keys() & {*OF_FORECASTS} or any(isinstance(n.op, Theta) for n in nodes):
            return True
        has_other_plans = self.graph or self.one_class or len(targets) > 1
        if has_other_plans or self.data.keys() & {*NOT_OF_FORECASTS} or self.shape.pretrained:
            return False
        return is_plainly_series(table, settings or DataSettings(), targets[0])

    def _inputs_in(self, table: Table, data: DataSettings) -> tuple[Column, ...]:
        return input_columns(table, data, tuple(self._targets_in(table)))

    def design(self, source: Source, data: DataSettings, dataset: Dataset) -> Design:
        """A new design for data that is already prepared."""
        optimizer = self.training.get("optimizer", TrainingSettings().optimizer)
        graph = self.graph or default_graph(dataset, self.targets, self.shape, optimizer)
        for node_id in graph.outputs:
            graph = with_loss(graph, node_id, self.loss) if self.loss else graph
        usual = default_training(dataset, graph)
        if self.training.get("optimizer", usual.optimizer) != usual.optimizer:
            usual = usual.replace(learning_rate=None)  # a rate suits one optimizer
        return Design(graph=graph, source=source, data=data, training=self.training_settings(usual))

    @property
    def _is_for_sequences(self) -> bool:
        nodes = self.graph.nodes if self.graph else ()
        return bool(self.shape.architecture) or any(n.op.recipe == "sequence" for n in nodes)

    def _targets_in(self, table: Table) -> list[str]:
        outputs = self.graph.outputs.values() if self.graph else ()
        aimed = [name for output in outputs for name in output.targets if name in table.names]
        return aimed or [*self.targets] or [table.default_target]


def with_usual_pretrained(design: Design, table: Table, model: str = "auto") -> Design:
    """A placeholder design, whose data has the pretrained features that the default would use."""
    job = Job(design.data_key.targets_in(table), shape=Architecture(pretrained=model))
    if not (nodes := job.pretrained_nodes(table, design.data)):
        return design
    ending = [Dense(), Softmax()] if any(design.classifies(table).values()) else [Dense()]
    graph = chain(
        [*nodes, *ending, *(outputs := [*design.graph.outputs.values()] or [Output()])[:1]]
    )
    for output in outputs[1:]:
        graph = graph.add(output)
    return design.replace(graph=graph)
