"""A document with all its controllers: what a window and its panels are given to work on."""

from PySide6.QtCore import QObject

from talweg.files import Project
from talweg_app.controllers.comparisons import Comparisons
from talweg_app.controllers.diagnosis import DiagnosisController
from talweg_app.controllers.importing import Importer
from talweg_app.controllers.lessons import LessonController
from talweg_app.controllers.runs import RunList
from talweg_app.controllers.scores import ScoresController
from talweg_app.controllers.training import Trainer
from talweg_app.document import Document


class Session:
    def __init__(self, project: Project, parent: QObject) -> None:
        self.document = document = Document(project, parent)
        self.importer = Importer(document)
        self.trainer = trainer = Trainer(document, self.importer)
        self.runs, self.comparisons = RunList(document, trainer), Comparisons(document, trainer)
        self.diagnosis = DiagnosisController(document, trainer)
        self.scores = ScoresController(document, trainer)
        self.lessons = LessonController(document, trainer, self.runs)
