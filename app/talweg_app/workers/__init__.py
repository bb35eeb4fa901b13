"""The only code in the app that knows about threads."""

from talweg_app.workers.gui_priority import gui_priority
from talweg_app.workers.query import Query
from talweg_app.workers.training_job import TrainingJob
from talweg_app.workers.worker import GivenUp, Worker

__all__ = ["GivenUp", "Query", "TrainingJob", "Worker", "gui_priority"]
