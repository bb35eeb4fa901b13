"""Decides what the banner says when nothing else has been announced."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtWidgets import QWidget

from talweg.analysis.decisions.conclusion import how_good
from talweg.data import NotDownloaded, Published, TableFile, download_size
from talweg.data.linking import BrokenLink, TableChanged
from talweg.data.notes import Ambiguous
from talweg.pretrained.models import MissingWeights, terms_of
from talweg.training.continuing.limits import can_follow, limited_by
from talweg.training.summary import summary
from talweg.wording import listed
from talweg_app.controllers.diagnosis import FIX_TIP
from talweg_app.controllers.importing import Importer
from talweg_app.controllers.runs import MODEL_TIP
from talweg_app.controllers.session import Session
from talweg_app.window.banner import Notice, Offer
from talweg_app.window.data_button import FOLDER_TIP, use_folder
from talweg_app.window.files.dialogs import choose_folder
from talweg_app.window.files.project_files import Files
from talweg_app.workers import GivenUp


def standing_notice(
    session: Session, files: Files, welcome: tuple[Offer, ...], show_experiments: Callable[[], None]
) -> Notice:
    """The notice about the data or the run.

    `welcome` is offered while a project has no runs and no table of the user's.
    """
    return _data_notice(session.importer, files) or _run_notice(session, welcome, show_experiments)


def _data_notice(importer: Importer, files: Files) -> Notice | None:
    document = importer.document
    problem, snapshot = document.data.problem, document.snapshot
    source = document.design.source
    still = " The curves and predicting still work without it." if snapshot else ""
    if isinstance(problem, NotDownloaded) and isinstance(source, Published):
        fetch = partial(importer.choose_data, source)
        locate = partial(use_folder, cast(QWidget, files.parent()), importer, source)
        ways = (
            Offer(f"Download ({download_size(source)})", "Fetch it once, and keep it.", fetch),
            Offer("Use a folder…", FOLDER_TIP, locate),
        )
        return Notice(f"{problem.fault}{still}", "warning", ways)
    if isinstance(problem, MissingWeights):
        return _download_notice(problem.fault, problem.name, problem.revision, importer, files)
    # A run that went without them has settled the question. The data's notes still offer them.
    designs = document.project.designs if document.project.lesson else [document.design]
    is_open = any(design.data_key.pretrained for design in designs) or not snapshot
    if is_open and (lack := document.data.lacks_weights):
        return _download_notice(lack, lack.model, "", importer, files)
    if isinstance(source, TableFile):
        if isinstance(problem, BrokenLink):
            return Notice(
                f"{problem}{still}", "warning", _mendings(problem, source, importer, files)
            )
        if isinstance(problem, Ambiguous):
            answers = tuple(
                Offer(
                    title,
                    "Read the table this way.",
                    partial(importer.read_with, source.options.with_option(option, value)),
                )
                for title, option, value in problem.answers
            )
            return Notice(str(problem), "error", answers)
    if isinstance(problem, GivenUp):
        retry = Offer("Load it", "Read and prepare the data again.", document.reload_data)
        return Notice("The data is not loaded.", "warning", (retry,))
    return None


def _download_notice(
    text: str, model: str, revision: str, importer: Importer, files: Files
) -> Notice:
    def use_folder() -> None:
        parent, title = cast(QWidget, files.parent()), "The folder that holds the pretrained model"
        choose_folder(parent, title, lambda path: importer.use_model(str(path)))

    ways = (
        Offer(
            "Download",
            "Fetch it once from the Hugging Face Hub, and keep it. None of your data is sent.",
            partial(importer.download_model, model, revision),
        ),
        Offer("Use a folder…", "One that holds config.json and model.safetensors.", use_folder),
    )
    return Notice(f"{text} Download it ({terms_of(model)})?", "hint", ways)


def _mendings(
    problem: BrokenLink, source: TableFile, importer: Importer, files: Files
) -> tuple[Offer, ...]:
    file, noun = source.files[-1] if problem.is_test_file else source, problem.noun
    cost = "Earlier runs are kept, but cannot be trained further."
    offers = [Offer(f"Locate the {noun}…", "Show where it is now.", partial(files.locate, file))]
    if isinstance(problem, TableChanged):
        offers.append(
            Offer(
                "Use it as it is now",
                cost,
                partial(importer.choose_data, source, text="Use the changed table"),
            )
        )
    if problem.is_test_file:
        offers.append(Offer("Go without it", cost, partial(importer.choose_test_file, None)))
    return tuple(offers)


def _run_notice(
    session: Session, welcome: tuple[Offer, ...], show_experiments: Callable[[], None]
) -> Notice:
    document, trainer, runs, diagnosis = (
        session.document,
        session.trainer,
        session.runs,
        session.diagnosis,
    )
    moment, obstacle = trainer.moment, "" if trainer.running else trainer.obstacle()
    snapshot, finding = moment.run, next(iter(diagnosis.findings), None)
    if obstacle:
        return Notice(obstacle, "error")
    if snapshot is None and document.project.lesson:
        return Notice("Press Run to work out this page's figures, or Train to watch its network.")
    if snapshot is None:
        is_new, table = not document.project.runs, document.data.table
        if is_new and table and isinstance(document.design.source, TableFile):
            targets = listed(document.design.targets_in(table))
            return Notice(f"Press Train to predict {targets}, or choose another column under Data.")
        kept = " Earlier runs are kept under Compare." if document.project.runs else ""
        return Notice(
            f"Press Train, or first change the network.{kept}", offers=welcome if is_new else ()
        )
    if moment.rewound:
        branch = Offer("Branch from here", "Start a new run from these weights.", trainer.branch)
        back = Offer("Back to the present", "Stop looking back.", partial(trainer.rewind, None))
        text = f"Looking at epoch {moment.rewound.epoch:,} of {moment.name}. You can change the "
        return Notice(f"{text}settings and branch from here.", "hint", (branch, back))
    if not can_follow(snapshot, document.design):
        stays, index = f"{moment.name} stays under Compare.", document.project.current or 0
        offers: tuple[Offer, ...] = (
            Offer("Train anew", f"Start from fresh weights. {stays}", trainer.restart),
            Offer(
                "Go on from its weights",
                f"This keeps the weights of each layer whose size is unchanged. {stays}",
                trainer.branch,
            ),
            Offer("Restore its settings", "And its network.", partial(runs.restore, index)),
        )
        state = "is still training" if trainer.running else "was trained"
        text = f"The panels show {moment.name}, which {state} with another network or settings."
        if snapshot is session.comparisons.leader:
            part = "validation" if snapshot.has_validation else "training"
            text = f"{moment.name} did best, with a {part} error of {snapshot.kept_error:.3g}."
            if moment.chosen and moment.chosen.snapshot is not snapshot:
                offers = (
                    Offer("Make it the model", MODEL_TIP, partial(runs.choose, index)),
                    *offers[1:],
                )
        return Notice(text, "hint", offers)
    fixes: tuple[Offer, ...] = ()
    if finding and (fix := finding.fix):
        fixes = (Offer(fix.title, FIX_TIP, partial(diagnosis.apply, fix)),)
    study, tip = diagnosis.diagnosis, "See what each change does to this run."
    evidence = Offer("Show the experiments", tip, show_experiments) if study.results else None
    if finding and (finding.is_fault or (evidence and finding.cause == "unfinished")):
        return Notice(
            finding.message, "warning" if finding.is_fault else "hint", fixes, evidence=evidence
        )
    if not (study.is_final or finding or trainer.running):
        return Notice("The run has stalled. Trying what would help…", "warning", evidence=evidence)
    if trainer.running:
        return Notice(
            "Training. You can change the learning rate and weight decay as it runs.", "train"
        )
    snapshot = limited_by(snapshot, document.design.training)
    text, tone = summary(snapshot), "error" if snapshot.ending == "diverged" else "test"
    project, model = document.project, moment.chosen
    is_scored_run = (
        project.chosen is not None and project.scored_run(project.chosen).snapshot is moment.run
    )
    card = model.scores if model and is_scored_run else None
    is_own_table = isinstance(document.design.source, TableFile) and not snapshot.plan.rebuilds
    if model and card and snapshot.finished and is_own_table:
        ending = f"{text} {finding.message}" if finding else text
        return Notice(how_good(model.snapshot, card, snapshot.plan.targets[0]), tone, fixes, ending)
    # One sentence, from the finding unless that only confirms the ending. The other is the tip.
    if finding and finding.cause != "converged":
        return Notice(finding.message, tone, fixes, text)
    return Notice(text, tone, fixes, finding.message if finding else "")
