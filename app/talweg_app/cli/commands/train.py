"""talweg train"""

import signal
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from talweg.analysis.diagnosis.diagnoser import diagnose
from talweg.analysis.diagnosis.finding import Fix
from talweg.analysis.diagnosis.fixes import fixed_run, offered_fix
from talweg.analysis.evaluation.assessment import gap_between
from talweg.analysis.evaluation.differences import beyond_plain
from talweg.analysis.evaluation.scorecard import scorecard
from talweg.data import (
    Dataset,
    NotDownloaded,
    Published,
    Source,
    Table,
    TableFile,
    copy_from,
    load,
)
from talweg.data.linking import BrokenLink, is_embedded, link_table
from talweg.data.notes import ranked, with_reversal
from talweg.errors import DataError, FileError, SettingsError
from talweg.files import KeptRun, Project, open_project
from talweg.files.kept_model import KeptModel
from talweg.files.merging import RunSaver
from talweg.network import check
from talweg.network.initialization import common_layers
from talweg.platforms import real_path
from talweg.progress_bar import ProgressBar
from talweg.training import Design, Run
from talweg.training.continuing.branching import branch_data
from talweg.training.continuing.final import is_final_of, needs_final_run
from talweg.training.continuing.limits import can_follow
from talweg.training.design import shape_of
from talweg.training.recipes.defaults import Architecture
from talweg.training.tuning.rate_finder import NO_RATE_HELPS, try_rates
from talweg.wording import listed
from talweg_app.cli import network, options
from talweg_app.cli.arguments import parse
from talweg_app.cli.outcome import report
from talweg_app.cli.safekeeping import Safekeeper
from talweg_app.cli.terminal import note
from talweg_app.shipped import network_path

Finder = Callable[[Design, Dataset], tuple[Design, dict[str, object]]]


def run(arguments: Namespace, finder: Finder | None = None) -> int:
    """Trains and saves a network, and returns the exit status.

    A `finder` takes the design, and returns the one to train and more fields for the JSON.
    """
    path = network_path(arguments.source)
    options.check_out(arguments, "project")
    if path and arguments.all_rows:
        return _final_of_saved(path, arguments)
    if arguments.fix and not path:
        raise SettingsError("--fix needs a NETWORK that has been trained.")
    with ProgressBar(note) as bar:
        project, dataset = _reopened(path, arguments, bar) if path else _from_data(arguments, bar)
        fix = _offered_fix(project, dataset, arguments, bar) if arguments.fix else None
    stalled = project.runs[project.current or 0] if fix else None
    if fix:
        note(f"The fix: {fix.title}.")
        project = replace(project, design=fix.applied_to(project.design))
    if arguments.find_learning_rate:
        options.refuse_given(arguments, ["learning_rate"], "would be replaced by the rate found.")
        project = replace(project, design=_with_found_rate(project.design, dataset))
    design, table = project.design, dataset.table
    options.check_out(arguments, "project", *project.sources)
    # A project may carry a whole file. Its copy gets only the columns in use.
    is_in_place = path is not None and path == real_path(arguments.out)
    is_copied = is_embedded(design.source, project.embedded) and not is_in_place
    if (arguments.embed or is_copied) and isinstance(design.source, TableFile):
        project = replace(project, embedded={**project.embedded, table.digest: table})
    notes = ranked((*table.notes, *dataset.notes, *_warnings(design, dataset)))
    note(*(with_reversal(each, options.as_option) for each in notes))
    more: dict[str, object] = {}
    if finder:
        design, more = finder(design, dataset)
        project = replace(project, design=design)
    if unusual := beyond_plain(design.training):
        note(f"Beyond plain training: {unusual}.")
    before = None if arguments.keep_weights else project.snapshot
    goes_on = before is not None and can_follow(before, design) and not fix
    if project.runs and not (goes_on or fix):
        note("These settings need a new run. The earlier one stays in the file.")
    fork = fix.fork_from(stalled.snapshot, stalled.fork) if fix and stalled else 0
    if arguments.keep_weights:
        source = project.runs[project.index_of(arguments.run)]
        fork = source.fork + source.snapshot.kept.epoch
    saver = RunSaver(
        project,
        arguments.out,
        continues=goes_on,
        brings_runs=not is_in_place,
        overwrite=arguments.overwrite,
        fork=fork,
    )
    keeper = Safekeeper(saver)
    if fix and stalled:
        training = fixed_run(fix, stalled.snapshot, dataset, keeper.progress)
        assert isinstance(training.dataset, Dataset)
        dataset = training.dataset
    elif arguments.keep_weights:
        model = project.model(arguments.run)
        training = Run.branching(design, dataset, model, keeper.progress)
        if fresh := training.plan.layers.keys() - common_layers(training.plan, model.plan):
            names = ", ".join(training.plan.graph.labels[node] for node in sorted(fresh))
            note(f"Using fresh weights for {names}, whose size has changed.")
    else:
        training = Run.following(design, dataset, before, keeper.progress)
    snapshot = keeper.train(training)
    del training
    status = 0 if snapshot.ending else 128 + keeper.interrupts.caught
    if keeper.interrupts.caught == getattr(signal, "SIGHUP", None):
        return status  # there is nobody left to tell
    saved = saver.save(snapshot, card := scorecard(snapshot, dataset))
    report(snapshot, dataset, card, more, as_json=arguments.json)
    had_ended = (
        goes_on and before is not None and before.finished and before.epoch == snapshot.epoch
    )
    has_final = had_ended and any(is_final_of(run.snapshot, snapshot) for run in saved.runs)
    if not has_final and ((arguments.all_rows and snapshot.finished) or needs_final_run(snapshot)):
        _save_final(KeptModel(replace(saved, chosen=saved.current), None, dataset), saver.path)
        return status
    _say_what_was_saved(saved, saver.path, arguments.out)
    own = saved.runs[saved.current or 0]
    for other in [run for run in saved.runs if run is not own][-1:]:
        if other.snapshot.threshold and not snapshot.threshold:
            note(
                f"The threshold of {other.name} does not carry over. Set this run's with talweg "
                "threshold."
            )
        if gap := gap_between(snapshot, other.snapshot, dataset):
            note(gap.words(own.name, other.name))
    if not snapshot.ending:
        note(f"To go on: talweg train {saver.path} --out {saver.path}")
    elif before and goes_on and snapshot.epoch == before.epoch and not snapshot.halt:
        limit = "--epochs" if snapshot.ending == "epochs" else "--patience, or --no-early-stopping"
        note(f"The run had already ended. To go on, give a larger {limit}.")
    return status


def _refuse_settings(arguments: Namespace, option: str, reason: str) -> None:
    """Refuses every option that would change the design, since `option` decides that itself."""
    own = {"source", "out", "run", "overwrite", "json", "table", "test_file", "command", option}
    usual = vars(parse(["train", "NETWORK", "--out", "FILE"]))
    given = [name for name, x in vars(arguments).items() if name not in own and x != usual[name]]
    options.refuse_given(arguments, given, f"cannot go with {options.spelled(option)}, {reason}.")


def _offered_fix(project: Project, dataset: Dataset, arguments: Namespace, bar: ProgressBar) -> Fix:
    _refuse_settings(arguments, "fix", "which chooses the change itself")
    if (run := project.snapshot) is None or not can_follow(run, project.design):
        raise SettingsError(
            "--fix needs a run of the file's network. Train it, or name one with --run."
        )
    return offered_fix(diagnose(run, dataset, bar))


def _final_of_saved(path: Path, arguments: Namespace) -> int:
    _refuse_settings(arguments, "all_rows", "which repeats the design")
    kept = KeptModel(_relocated(open_project(path), arguments), arguments.run)
    options.check_out(arguments, "project", *kept.project.sources)
    with ProgressBar() as bar:
        kept.known_table = _linked(kept.run.snapshot.design.source, kept.project, bar)
    is_copy = path != real_path(arguments.out)
    final = _save_final(kept, arguments.out, overwrite=arguments.overwrite, is_copy=is_copy)
    assert final.scores
    report(final.snapshot, None, final.scores, {}, as_json=arguments.json)
    return 0


def _save_final(
    kept: KeptModel, path: Path, *, overwrite: bool = False, is_copy: bool = False
) -> KeptRun:
    with ProgressBar() as bar:
        final = kept.final_run(bar)
    saver = RunSaver(kept.project, path, continues=False, brings_runs=is_copy, overwrite=overwrite)
    saved = saver.save_final(final)
    note(f"Saved {saved.runs[-1].name} in {saver.path}. It is now the model.")
    return final


def _say_what_was_saved(project: Project, path: Path, wanted: Path) -> None:
    if path != wanted:
        note(f"{wanted} could not take another run, so this one is in {path}.")
    own, model = project.runs[project.current or 0], project.runs[project.index_of()]
    if len(project.runs) > 1:
        role = "It is now the model" if own is model else f"The model is still {model.name}"
        note(f"Saved as {own.name}, one of {len(project.runs):,} runs in {path}. {role}.")


def _from_data(arguments: Namespace, bar: ProgressBar) -> tuple[Project, Dataset]:
    options.refuse_given(arguments, ["table"], "locates a saved network's table. Leave it out.")
    options.refuse_given(arguments, ["data", "run"], "goes with a saved NETWORK. Leave it out.")
    if arguments.keep_weights:
        raise SettingsError("--keep-weights needs a NETWORK that has been trained.")
    options.job_for(arguments).check()
    source = options.source_with_test(arguments)
    _fetch(arguments, source, bar)
    known: list[Source] = []
    with suppress(FileError):  # there may be none yet
        known = open_project(arguments.out).sources
    source, table = link_table(source, bar, known=known)
    design, dataset = options.job_for(arguments, table).set_up(source, table, bar, note)
    return Project(design.replace(graph=network.edited(arguments, design.graph, table))), dataset


def _reopened(path: Path, arguments: Namespace, bar: ProgressBar) -> tuple[Project, Dataset]:
    reading = () if arguments.data else ("test_sheet", "length", *options.READING)
    options.refuse_given(
        arguments,
        ("target", "task", "one_class", *Architecture._fields, *reading),
        "is for a new network. Edit this one in the window, or train from DATA.",
    )
    project = open_project(path)
    if arguments.keep_weights and not project.runs:
        raise SettingsError("--keep-weights needs a NETWORK that has been trained.")
    if arguments.run is not None:
        index = project.index_of(arguments.run)
        project = replace(project, current=index, design=project.runs[index].snapshot.design)
    project = _relocated(project, arguments)
    if arguments.data:
        source = options.source_with_test(arguments, like=project.design.source)
        _fetch(arguments, source, bar)
        source, table = link_table(source, bar, known=project.sources)
        design, project = project.on_rows(source, table), replace(project, current=None)
    else:
        _fetch(arguments, project.design.source, bar)
        table = _linked(project.design.source, project, bar)
        project = project.with_completed_reading(project.design.source, table)
        design = project.design
    job = options.job_for(arguments, table)
    data = job.data_settings(table, design.data)
    _refuse_new_texts(project, table, set(data.included) - set(design.data.included))
    design = design.replace(
        graph=network.edited(arguments, design.graph, table),
        training=job.training_settings(design.training),
        data=data if data == design.data or arguments.keep_weights else data.replace(seen=()),
    )
    if arguments.keep_weights:
        parent = project.runs[project.index_of(arguments.run)].snapshot
        its_table = partial(_linked, parent.design.source, project, bar)
        design, dataset = branch_data(design, table, parent, its_table, bar)
        return replace(project, design=design), dataset
    project, model = replace(project, design=design), project.chosen_run
    only_looked_at = project.snapshot and not can_follow(project.snapshot, design)
    if only_looked_at and model and can_follow(model.snapshot, design):
        project = replace(project, current=project.chosen)
    return project, project.dataset(table, bar)


def _refuse_new_texts(project: Project, table: Table, included: set[str]) -> None:
    """Free text needs nodes of its own, which a network that was built without it lacks."""
    used = project.snapshot.encoder.used_columns if project.snapshot else included
    if texts := [n for n in sorted(included) if table.column(n).is_prose and n not in used]:
        raise SettingsError(
            f"This network has no nodes for the text of {listed(texts)}. Train from DATA instead."
        )


def _relocated(project: Project, arguments: Namespace) -> Project:
    source, test_file = project.design.source, None if arguments.data else arguments.test_file
    files = source.files if isinstance(source, TableFile) else ()
    if test_file and len(files) <= 1:
        reason = "locates a NETWORK's test file, and this one has none. Train from DATA to add it."
        options.refuse_given(arguments, ["test_file"], reason)
    places = zip(files, (arguments.table, test_file), strict=False)
    return project.with_paths({f.sha256: str(real_path(at)) for f, at in places if at})


def _linked(source: Source, project: Project, bar: ProgressBar) -> Table:
    try:
        return project.table_of(source, bar)
    except NotDownloaded as problem:
        raise DataError(f"{problem.fault} Add --download, or --data-folder FOLDER.") from None
    except BrokenLink as problem:
        option = "--test-file" if problem.is_test_file else "--table"
        raise DataError(
            f"{problem} Say where the original is with {option} FILE, or train fresh weights on "
            "other rows with --data FILE."
        ) from None


def _fetch(arguments: Namespace, source: Source, bar: ProgressBar) -> None:
    if not isinstance(source, Published):
        options.refuse_given(arguments, ["data_folder", "download"], "is for sets such as MNIST.")
    elif arguments.data_folder:
        copy_from(arguments.data_folder, source, bar)
    elif arguments.download:
        load(source, bar)


def _with_found_rate(design: Design, dataset: Dataset) -> Design:
    with ProgressBar() as bar:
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
        f"{report.graph.labels[problem.node]}: {problem.message}"
        for problem in report.problems
        if problem.severity == "warning" and problem.node is not None
    ]
