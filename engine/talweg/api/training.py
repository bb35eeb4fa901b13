"""`talweg.train` and `talweg.search`: the same steps as the commands of those names."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from talweg.analysis.diagnosis import doubts_about
from talweg.api.layers import Layer, graph_of
from talweg.api.network import Network, log
from talweg.api.table_import import Data, Targets, to_learn_from
from talweg.data import Dataset, DataSettings, ReadOptions, Table, Task
from talweg.data.notes import ranked, with_reversal
from talweg.data.parsing.text import cell_text
from talweg.data.settings import ENCODING
from talweg.data.wording import listed, near_names
from talweg.errors import SettingsError
from talweg.files import Project
from talweg.network import Graph
from talweg.network.templates import with_loss
from talweg.progress_bar import ProgressBar
from talweg.training import Design, Run, TrainingSettings
from talweg.training.defaults import check_changes, new_design, tuned
from talweg.training.search import SEARCH_KEEPS, Budget, searching
from talweg.training.summary import summary
from talweg.values import THE_INPUT, as_key

_SPLITTING = (
    *("validation", "test", "own_test", "learning_rows", "split", "group", "time", "seed"),
    *ENCODING,
)
_TRAINING, _READING = tuple(TrainingSettings.model_fields), tuple(ReadOptions.model_fields)


def train(
    data: Data,
    y: Targets | None = None,
    *,
    target: str | Sequence[str] = (),
    task: Task | None = None,
    one_class: object = None,
    ignore: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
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
    shape = {
        "hidden": None if hidden is None else _widths(hidden),
        "activation": activation,
        "output_activation": output_activation,
        "dropout": dropout,
    }
    job = _Job(data, y, target, task, one_class, ignore, include)
    return _trained(*_designed(job, shape, loss, graph, settings), data)


def search(
    data: Data,
    y: Targets | None = None,
    *,
    target: str | Sequence[str] = (),
    task: Task | None = None,
    one_class: object = None,
    ignore: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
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
    if fixed := [name for name in settings if name in _TRAINING and name not in SEARCH_KEEPS]:
        raise SettingsError(f"A search chooses {fixed[0]} itself. Leave it out.")
    job = _Job(data, y, target, task, one_class, ignore, include)
    design, dataset = _designed(job, {}, None, None, settings)
    budget = Budget(seconds, trials, jobs, started)
    with ProgressBar() as bar:
        *_, board = searching(design, dataset, budget, bar)
    network = _trained(board.winner, dataset, data)
    network.leaderboard = pd.DataFrame(board.columns())
    return network


class _Job(NamedTuple):
    data: Data
    y: Targets | None
    target: str | Sequence[str]
    task: Task | None
    one_class: object
    ignore: str | Sequence[str]
    include: str | Sequence[str]


def _designed(
    job: _Job,
    shape: dict[str, Any],
    loss: str | None,
    graph: Layer | Sequence[Layer] | Graph | None,
    settings: Mapping[str, Any],
) -> tuple[Design, Dataset]:
    data, y, target, task, one_class, ignore, include = job
    splitting, training, reading = _sorted_settings(settings)
    check_changes(training)  # refuses before the long read
    if graph is not None and (given := [name for name in shape if shape[name] is not None]):
        raise SettingsError(f"{given[0]} has no effect beside graph. Leave it out.")
    if y is not None and _several(target):
        raise SettingsError("Give the answers as y, or name their column with target, not both.")
    names = *_several(target), *_several(ignore), *_several(include)
    if not isinstance(data, pd.DataFrame | Mapping) and not all(isinstance(n, str) for n in names):
        raise SettingsError('Name columns by text. Without a header they are "1", "2" and so on.')
    drawn = graph if graph is None or isinstance(graph, Graph) else graph_of(graph)

    source, table, answers = to_learn_from(data, y, reading)
    targets = answers or _columns(table, target)
    splitting |= {n: _columns(table, splitting[n])[0] for n in ("group", "time") if n in splitting}
    drawn = drawn and _aimed(drawn, table, targets)
    keys = Design(graph=drawn, source=source).data_key.targets if drawn else targets or (None,)
    named = [table.default_target if name is None else name for name in keys]
    choices = DataSettings().replace(
        **{"own_test": "test" not in splitting or table.test_start is None, **splitting},
        ignored=_columns(table, ignore),
        included=_columns(table, include),
        tasks=[(name, task) for name in named if task],
        against_rest=[] if one_class is None else [(named[0], cell_text(one_class))],
    )
    if unused := [name for name in splitting if not choices.applies(name)]:
        raise SettingsError(f"{unused[0]} has no effect with these settings. Leave it out.")

    shape |= {"optimizer": training.get("optimizer"), "loss": loss}
    design, dataset = new_design(source, table, choices, targets, drawn or shape)
    for node_id in design.graph.outputs if loss else ():
        design = design.replace(graph=with_loss(design.graph, node_id, as_key(loss)))
    is_named = "validation" in splitting
    design = design.replace(training=tuned(design.training, training, names_validation=is_named))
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
    return Network(Project(design).with_run(snapshot), dataset=dataset, index=index)


def _as_argument(name: str, value: Any) -> str:
    return f"include={list(value)!r}" if name == "included" else f"{name}={value!r}"


def _sorted_settings(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Those of the split, of training and of reading. The seed belongs to the first two."""
    known = (*_SPLITTING, *_TRAINING, *_READING)
    for name in settings:
        if name not in known:
            near = near_names(name, list(dict.fromkeys(known)))
            hint = f" Did you mean {listed(near)}?" if near else ""
            raise SettingsError(f"There is no setting “{name}”.{hint}")
    given = {name: value for name, value in settings.items() if value is not None}
    given |= {name: as_key(given[name]) for name in ("optimizer", "split") if name in given}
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
    """An Output that names no target takes those of the call."""
    for node_id, output in graph.outputs.items():
        own = output.targets if output.targets == (THE_INPUT,) else _columns(table, output.targets)
        graph = graph.update(node_id, op=output.replace(targets=own or targets))
    aimed_at = {name for output in graph.outputs.values() for name in output.targets}
    if (
        graph.outputs
        and aimed_at != {THE_INPUT}
        and (spare := [name for name in targets if name not in aimed_at])
    ):
        raise SettingsError(f"No Output of the graph predicts {listed(spare)}.")
    return graph
