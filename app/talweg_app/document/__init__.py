"""The open project: the one owner of state. Everything here lives on the GUI thread."""

from talweg_app.document.doctor import Doctor
from talweg_app.document.document import Document
from talweg_app.document.experiments import Experiments
from talweg_app.document.moment import Moment
from talweg_app.document.run_list import RunList
from talweg_app.document.scoreboard import Scoreboard
from talweg_app.document.trainer import Trainer
from talweg_app.document.tutor import Tutor

__all__ = [
    "Doctor",
    "Document",
    "Experiments",
    "Moment",
    "RunList",
    "Scoreboard",
    "Trainer",
    "Tutor",
]
