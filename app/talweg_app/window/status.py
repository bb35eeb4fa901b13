"""Decides what the banner says when nothing else has been announced."""

from functools import partial
from typing import cast

from PySide6.QtWidgets import QWidget

from talweg.data import NotDownloaded, Published, download_size
from talweg.files.tables import TableChanged, TableMissing
from talweg_app.document import Document, Trainer
from talweg_app.window.banner import Notice, Offer
from talweg_app.window.data_button import FOLDER_TIP, use_folder
from talweg_app.window.files import Files
from talweg_app.workers import GivenUp


def standing_notice(document: Document, trainer: Trainer, files: Files) -> Notice:
    problem, snapshot = document.data.problem, document.snapshot
    still = " The curves and the trained network still work without it." if snapshot else ""
    if isinstance(problem, NotDownloaded) and isinstance(
        source := document.design.source, Published
    ):
        fetch = partial(document.choose_data, source)
        locate = partial(use_folder, cast(QWidget, files.parent()), document, source)
        ways = (
            Offer(f"Download ({download_size(source)})", "Fetch it once, and keep it.", fetch),
            Offer("Use a folder…", FOLDER_TIP, locate),
        )
        return Notice(f"{problem.fault}{still}", "warning", ways)
    if isinstance(problem, TableMissing | TableChanged):
        offers = [Offer("Locate the table…", "Show where the table is now.", files.locate_table)]
        if isinstance(problem, TableChanged):
            use = partial(document.choose_data, document.design.source)
            offers.append(Offer("Use it as it is now", "Earlier runs stay, but cannot go on.", use))
        return Notice(f"{problem}{still}", "warning", tuple(offers))
    if isinstance(problem, GivenUp):
        retry = Offer("Load it", "Read and prepare the data again.", document.reload_data)
        return Notice("The data is not loaded.", "warning", (retry,))
    obstacle = trainer.obstacle()
    if obstacle and not trainer.running:
        return Notice(obstacle, "error")
    if snapshot is None:
        kept = " Earlier runs are kept under Runs." if document.project.runs else ""
        return Notice(
            f"Press Train. To change the network, drag a node from the left onto a wire.{kept}"
        )
    if not snapshot.can_follow(document.design):
        name = document.project.runs[document.project.current or 0].name
        restart = Offer("Train the new one", f"{name} is kept under Runs.", trainer.restart)
        doing = "is still training" if trainer.running else "and its weights are kept, but show"
        return Notice(
            f"{name} {doing} the network and settings from before your edit. Undo to go back "
            "to them, or start a new run.",
            "hint",
            () if obstacle else (restart,),
        )
    if trainer.running:
        return Notice(
            "Training. You can change the learning rate and weight decay as it runs.", "train"
        )
    snapshot = snapshot.limited_by(document.design.training)
    return Notice(snapshot.summary(), "error" if snapshot.ending == "diverged" else "test")
