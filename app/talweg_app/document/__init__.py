"""The open project: the one owner of state. Everything here lives on the GUI thread."""

from talweg_app.document.document import Document
from talweg_app.document.experiments import Experiments
from talweg_app.document.moment import Moment
from talweg_app.document.trainer import Trainer

__all__ = ["Document", "Experiments", "Moment", "Trainer"]
