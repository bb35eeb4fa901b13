"""talweg train"""

from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from talweg.analysis.rates import NO_RATE_HELPS, try_rates
from talweg.data import (
    Dataset,
    DataSettings,
    NotDownloaded,
    Published,
    Source,
    Table,
    TableFile,
    copy_from,
    load,
)
from talweg.errors import DataError, SettingsError
from talweg.files import SUFFIX, Project, open_project, save_project
from talweg.files.atomic import check_writable
from talweg.files.tables import BrokenLink, link_table, linked_contents, linked_table
from talweg.network import check
from talweg.pulse import Canceled
from talweg.training import Design, Run, TrainingSettings
from talweg.training.defaults import default_training
from talweg.training.design import DataKey, shape_of
from talweg.training.recipe import BUILDING
from talweg_app.cli import network, options
from talweg_app.cli.report import report
from talweg_app.cli.terminal import INTERRUPTED, Bar, CtrlC, note
from talweg_app.shipped import network_path


def run(arguments: Namespace) -> int:
    check_writable(arguments.out)
    with Bar() as bar:
        path = network_path(arguments.source)
        project, dataset = _reopened(path, arguments, bar) if path else _from_data(arguments, bar)
    if arguments.find_learning_rate:
        options.refuse_given(arguments, ["learning_rate"], "would be replaced by the rate found.")
        project = replace(project, design=_with_found_rate(project.design, dataset))
    design, before = project.design, project.snapshot
    if arguments.keep_weights and before is None:
        raise SettingsError("--keep-weights needs a NETWORK that has been trained.")
    options.refuse_overwriting(arguments.out, *project.sources)
    options.refuse_mislabeling(arguments.out, SUFFIX)
    if arguments.embed and isinstance(source := design.source, TableFile):
        contents = linked_contents(source, project.embedded)
        project = replace(project, embedded={**project.embedded, **contents})
    note(*dataset.table.notes, *dataset.notes, *_warnings(design, dataset))

    goes_on = before is not None and before.can_follow(design) and not arguments.keep_weights
    if before and not goes_on:
        note("These settings need a new run. The earlier one stays in the file.")
    ctrl_c = CtrlC()
    if before and arguments.keep_weights:
        training = Run.branching(design, dataset, before.model(), ctrl_c.pulse)
    else:
        training = Run.following(design, dataset, before, ctrl_c.pulse)
    with ctrl_c, Bar() as bar:
        with suppress(Canceled):
            for epoch in training:
                if bar.due:
                    limit = training.schedule.epochs
                    bar(epoch / limit, f"epoch {epoch:,} of at most {limit:,}")
        snapshot = training.snapshot()
        save_project(project.with_run(snapshot, continues_current=goes_on), arguments.out)
    report(snapshot, dataset, as_json=arguments.json)
    if not snapshot.ending:
        note(f"To go on: talweg train {arguments.out} --out {arguments.out}")
    elif before and goes_on and snapshot.epoch == before.epoch and not snapshot.halt:
        more = "--epochs" if snapshot.ending == "epochs" else "--patience, or --no-early-stopping"
        note(f"The run had already ended. To go on, give a larger {more}.")
    return 0 if snapshot.ending else INTERRUPTED


def _targets(arguments: Namespace, table: Table) -> tuple[str, ...]:
    named = (options.columns_named(table, text) or () for text in arguments.target or ())
    return tuple(dict.fromkeys(name for names in named for name in names))


def _from_data(arguments: Namespace, bar: Bar) -> tuple[Project, Dataset]:
    options.refuse_given(arguments, ["table"], "locates a saved network's table. Leave it out.")
    options.training_settings(arguments, TrainingSettings())  # refuses before the long read
    source = options.source_with_test(arguments)
    _fetch(arguments, source, bar)
    source, table = link_table(source, bar)
    targets = _targets(arguments, table)
    data = options.data_settings(arguments, DataSettings(), table, targets)
    dataset = DataKey(source, data, targets or (None,)).prepare(table, bar)
    graph = network.edited(arguments, network.built(arguments, dataset, targets), table)
    training = options.training_settings(arguments, default_training(dataset))
    design = Design(graph=graph, source=source, data=data, training=training)
    return Project(design), dataset


def _reopened(path: Path, arguments: Namespace, bar: Bar) -> tuple[Project, Dataset]:
    options.refuse_given(
        arguments,
        ("target", "task", "one_class", "test_sheet", *BUILDING, *options.READING),
        "is for a new network. Edit this one in the window, or train from DATA.",
    )
    project = open_project(path)
    _fetch(arguments, project.design.source, bar)
    source = project.design.source
    files = source.files if isinstance(source, TableFile) else ()
    if not files[1:]:
        reason = "locates a NETWORK's test file, and this one has none. Train from DATA to add it."
        options.refuse_given(arguments, ["test_file"], reason)
    places = zip(files, (arguments.table, arguments.test_file), strict=False)
    project = project.with_paths({f.sha256: str(Path(at).resolve()) for f, at in places if at})
    design = project.design
    try:
        table = linked_table(design.source, project.embedded, bar)
    except NotDownloaded as problem:
        raise DataError(f"{problem.fault} Add --download, or --data-folder FOLDER.") from None
    except BrokenLink as problem:
        option = "--test-file" if problem.is_test_file else "--table"
        raise DataError(f"{problem} Say where the original is with {option} FILE.") from None
    design = design.replace(
        graph=network.edited(arguments, design.graph, table),
        data=options.data_settings(arguments, design.data, table, ()),
        training=options.training_settings(arguments, design.training),
    )
    project = replace(project, design=design)
    return project, design.data_key.prepare(table, bar, project.encoder())


def _fetch(arguments: Namespace, source: Source, bar: Bar) -> None:
    if not isinstance(source, Published):
        options.refuse_given(arguments, ["data_folder", "download"], "is for MNIST and USPS.")
    elif arguments.data_folder:
        copy_from(arguments.data_folder, source, bar)
    elif arguments.download:
        load(source, bar)


def _with_found_rate(design: Design, dataset: Dataset) -> Design:
    with Bar() as bar:
        *_, trials = try_rates(design, dataset, bar)
    for rate, error in zip(trials.rates, trials.errors, strict=True):
        note(f"Rate {rate:<7g} training error {error:.4g}")
    if trials.suggestion is None:
        raise SettingsError(NO_RATE_HELPS)
    note(f"Using a learning rate of {trials.suggestion:g}.")
    return design.replace(training=design.training.replace(learning_rate=trials.suggestion))


def _warnings(design: Design, dataset: Dataset) -> list[str]:
    needs_gradient = design.training.needs_gradient
    report = check(design.graph, shape_of(dataset.encoder), needs_gradient=needs_gradient)
    return [
        f"{design.graph.labels[problem.node]}: {problem.message}"
        for problem in report.problems
        if problem.severity == "warning" and problem.node is not None
    ]
