"""`talweg.train` and `talweg.search`: the same steps as the commands of those names."""

import inspect
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import pandas as pd

from talweg.analysis.diagnosis import doubts_about
from talweg.api.layers import Layer, graph_of
from talweg.api.network import Network, log
from talweg.api.table_import import Data, Targets, to_learn_from, with_dates
from talweg.data import Dataset, ReadOptions, Table, Task
from talweg.data.names import near_names
from talweg.data.notes import ranked, with_reversal
from talweg.data.parsing.text import cell_text
from talweg.data.settings import ENCODING, OF_FORECASTS
from talweg.errors import SettingsError
from talweg.files import Project
from talweg.network import Graph
from talweg.progress_bar import ProgressBar
from talweg.training import Design, Run, TrainingSettings
from talweg.training.continuing.final import needs_final_run
from talweg.training.job import Job
from talweg.training.recipes.defaults import Architecture
from talweg.training.summary import summary
from talweg.training.tuning.search import SEARCH_KEEPS, Budget, searching
from talweg.values import as_key
from talweg.wording import listed

_SPLITTING = (
    *("validation", "test", "own_test", "learning_rows", "split", "group", "time", "seed"),
    "sequences",
    *OF_FORECASTS,
    *ENCODING,
)
_TRAINING, _READING = tuple(TrainingSettings.model_fields), tuple(ReadOptions.model_fields)


def train(
    data: Data,
    y: Targets | None = None,
    *,
    target: str | Sequence[str] = (),
    task: Task | Literal["generate", "forecast"] | None = None,
    one_class: object = None,
    ignore: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    architecture: str | None = None,
    pretrained: str | os.PathLike[str] | None = None,
    unfrozen: int | None = None,
    hidden: int | Sequence[int] | None = None,
    activation: str | None = None,
    output_activation: str | None = None,
    dropout: float | None = None,
    loss: str | None = None,
    graph: Layer | Sequence[Layer] | Graph | None = None,
    **settings: Any,
) -> Network:
    """Trains a network, with the defaults and the numbers of `talweg train`.

    `data` is a DataFrame, a dict of columns, an array, a file's path or a built-in set's name.
    The target is `y`, else the column `target`, else the last. `graph` stands in place of `hidden`
    and its like. `settings` are those of training (`epochs`, `optimizer`, `seed`...), of the split
    (`validation`, `test`...) and of reading (`missing`, `kinds`...): see docs/api.md.
    """
    shape = Architecture(
        None if hidden is None else _widths(hidden),
        activation,
        output_activation,
        dropout,
        architecture,
        None if pretrained is None else os.fspath(pretrained),
        unfrozen,
    )
    if task == "generate":  # which is a way to read the data
        settings.setdefault("text", "auto")
    job = Job(task=None if task == "generate" else task, shape=shape, loss=loss)
    columns = target, one_class, ignore, include
    return _trained(*_designed(job, data, y, *columns, graph, settings), data)


def search(
    data: Data,
    y: Targets | None = None,
    *,
    target: str | Sequence[str] = (),
    task: Task | None = None,
    one_class: object = None,
    ignore: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    pretrained: str | os.PathLike[str] | None = None,
    seconds: float | None = None,
    trials: int | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Network:
    """Tries networks for so many `seconds` (60) or `trials`, and trains the best.

    The data and its settings are as for `train`. The network's `leaderboard` has the trials. They
    run in `jobs` processes, or on a cluster under `joblib.parallel_config(backend="dask")`.
    """
    started = time.monotonic()
    chosen = {*_TRAINING, *inspect.signature(train).parameters} - {*SEARCH_KEEPS}
    if fixed := [name for name in settings if name in chosen]:
        raise SettingsError(f"A search chooses {fixed[0]} itself. Leave it out.")
    columns = target, one_class, ignore, include
    shape = Architecture(pretrained=None if pretrained is None else os.fspath(pretrained))
    design, dataset = _designed(Job(task=task, shape=shape), data, y, *columns, None, settings)
    budget = Budget(seconds, trials, jobs, started)
    with ProgressBar() as bar:
        *_, board = searching(design, dataset, budget, bar)
    network = _trained(board.winner, dataset, data)
    network.leaderboard = pd.DataFrame(board.columns())
    return network


def _designed(
    job: Job,
    data: Data,
    y: Targets | None,
    target: str | Sequence[str],
    one_class: object,
    ignore: str | Sequence[str],
    include: str | Sequence[str],
    graph: Layer | Sequence[Layer] | Graph | None,
    settings: Mapping[str, Any],
) -> tuple[Design, Dataset]:
    splitting, training, reading = _sorted_settings(settings)
    drawn = graph if graph is None or isinstance(graph, Graph) else graph_of(graph)
    (job := replace(job, training=training, graph=drawn)).check()
    if y is not None and _several(target):
        raise SettingsError("Give the answers as y, or name their column with target, not both.")
    names = *_several(target), *_several(ignore), *_several(include)
    if not isinstance(data, pd.DataFrame | Mapping) and not all(isinstance(n, str) for n in names):
        raise SettingsError('Name columns by text. Without a header they are "1", "2" and so on.')
    if y is None:
        data = with_dates(data, job.task == "forecast" or bool(splitting.keys() & {*OF_FORECASTS}))
    source, table, answers = to_learn_from(data, y, reading)
    targets = answers or _columns(table, target)
    splitting |= {n: _columns(table, splitting[n])[0] for n in ("group", "time") if n in splitting}
    splitting |= {n: _columns(table, splitting[n]) for n in ("series", "known") if n in splitting}
    job = replace(
        job,
        targets=targets,
        one_class=None if one_class is None else cell_text(one_class),
        data=splitting | {"ignored": _columns(table, ignore), "included": _columns(table, include)},
        graph=drawn and _aimed(drawn, table, targets),
    )
    with ProgressBar() as bar:
        design, dataset = job.set_up(source, table, bar, partial(log.warning, "%s"))
    for note in ranked((*table.notes, *dataset.notes)):
        log.warning("%s", with_reversal(note, _as_argument))
    return design, dataset


def _trained(design: Design, dataset: Dataset, data: Data) -> Network:
    with ProgressBar() as bar:
        for epoch in (run := Run(design, dataset)):
            bar.epoch(epoch, run.schedule.epochs)
    snapshot = run.snapshot(last=True)
    if snapshot.ending == "diverged":
        log.warning("%s", summary(snapshot))
    else:
        for doubt in doubts_about(snapshot, dataset):
            log.warning("%s", doubt.message)
    index = data.index if isinstance(data, pd.DataFrame | pd.Series) else None
    network = Network(Project(design).with_run(snapshot), dataset=dataset, index=index)
    return network.on_all_rows() if needs_final_run(snapshot) else network


def _as_argument(name: str, value: Any) -> str:
    if name == "forecast":
        return 'task="regress"'
    value = list(value) if isinstance(value, tuple) else value
    return f"{'include' if name == 'included' else name}={value!r}"


def _sorted_settings(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Divides the settings among split, training and reading. The seed goes to the first two."""
    known = (*_SPLITTING, *_TRAINING, *_READING)
    for name in settings:
        if name not in known:
            near = near_names(name, list(dict.fromkeys(known)))
            hint = f" Did you mean {listed(near)}?" if near else ""
            raise SettingsError(f"There is no setting “{name}”.{hint}")
    given = {name: value for name, value in settings.items() if value is not None}
    given |= {name: as_key(given[name]) for name in ("optimizer", "split", "step") if name in given}
    if "missing" in given:
        given["missing"] = [cell_text(marker) for marker in _several(given["missing"])]
    groups = _SPLITTING, _TRAINING, _READING
    return [{name: given[name] for name in group if name in given} for group in groups]


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]


def _widths(hidden: int | Sequence[int]) -> tuple[int, ...]:
    widths = tuple(_several(hidden))
    return () if widths == (0,) else widths


def _columns(table: Table, names: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(table.column(str(name)).name for name in _several(names)))


def _aimed(graph: Graph, table: Table, targets: tuple[str, ...]) -> Graph:
    """The graph with `targets` given to each Output that names none of its own."""
    for node_id, output in graph.outputs.items():
        own = output.targets if output.rebuilds else _columns(table, output.targets)
        graph = graph.update(node_id, op=output.replace(targets=own or targets))
    aimed_at = {name for output in graph.outputs.values() for name in output.targets}
    if not all(output.rebuilds for output in graph.outputs.values()) and (
        spare := [name for name in targets if name not in aimed_at]
    ):
        raise SettingsError(f"No Output of the graph predicts {listed(spare)}.")
    return graph
