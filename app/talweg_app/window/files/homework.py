"""Handing homework out, and grading what is handed in."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QWidget

from talweg.files import SUFFIX, Project, save_project
from talweg.files.homework import Sheet, grade, handout
from talweg.files.spreadsheet import save_table
from talweg.progress import Progress
from talweg.wording import counted
from talweg_app.document import Document
from talweg_app.widgets.basics import Action, button, label
from talweg_app.widgets.cells import CellsView
from talweg_app.widgets.keys import commit_typing
from talweg_app.widgets.layouts import column, row
from talweg_app.window.files import dialogs
from talweg_app.window.files.project_files import NETWORKS, file_name_for
from talweg_app.window.files.writer import Writer
from talweg_app.workers import Worker


class SheetDialog(QDialog):
    """The marks of a class, to read and to save."""

    def __init__(self, window: QWidget, writer: Writer, sheet: Sheet) -> None:
        super().__init__(window)
        self.setWindowTitle("Grades")
        self._writer, self._sheet = writer, sheet
        self.table = CellsView("Grades", "")
        self.table.show_columns(sheet.columns)
        self.cell = label(wrap=True)
        self.table.selectionModel().currentChanged.connect(self._read_out)
        self.save = button("Save…", "As CSV or xlsx.", self._save)
        files = counted(len(sheet.columns["file"]), "file")
        said = " ".join([f"Graded {files}.", *sheet.notes, "Click a cell to read all of it."])
        bottom = row(words := label(said, "muted", wrap=True), self.save)
        bottom.setStretchFactor(words, 1)
        self.setLayout(column(self.table, self.cell, bottom, margin=10))
        self.resize(window.size() * 0.85)

    def _read_out(self) -> None:
        at = self.table.currentIndex()
        heading, text = list(self._sheet.columns)[at.column()], self.table.row_text(at.row())
        self.cell.setText(f"{heading}\n{text[at.column()][:1500]}")

    def _save(self) -> None:
        def write(path: Path) -> None:
            self._writer.write(partial(save_table, self._sheet.columns, path), path)

        filters = "CSV table (*.csv);;Excel workbook (*.xlsx)"
        dialogs.choose_file(self, "Save the grades", filters, write, "grades.csv")


class Homework(QObject):
    def __init__(self, window: QWidget, document: Document, writer: Writer) -> None:
        super().__init__(window)
        self._window, self._document, self._writer = window, document, writer
        self.grading = Worker("grading", self)
        tip = "With the tasks and their tables, but without your answers, runs or solutions."
        self.hand_out = Action(window, "Save a Copy to &Hand Out…", tip, self._choose_copy)
        tip = "Mark the files in a folder by this copy of the lesson, and make one sheet."
        self.grade = Action(window, "Gra&de a Folder…", tip, self._choose_folder)

    def _choose_copy(self) -> None:
        commit_typing()
        name = f"{file_name_for(self._document)}, for students{SUFFIX}"
        dialogs.choose_file(self._window, "The students' copy", NETWORKS, self._write_copy, name)

    def _write_copy(self, path: Path) -> None:
        if self._document.path and path.resolve() == self._document.path.resolve():
            self._writer.refused.emit("That is your own copy, with the answers. Name another file.")
        else:
            self._writer.write(partial(_save_handout, self._document.to_save(), path), path)

    def _choose_folder(self) -> None:
        commit_typing()
        dialogs.choose_folder(self._window, "The folder of handed-in files", self._grade)

    def _grade(self, folder: Path) -> None:
        project, own = self._document.to_save(), self._document.path

        def job(progress: Progress) -> Sheet:
            return grade(project, own, [folder], progress)

        self.grading.request(job, self._show, self._document.refuse)

    def _show(self, sheet: Sheet) -> None:
        dialog = SheetDialog(self._window, self._writer, sheet)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


def _save_handout(project: Project, path: Path) -> tuple[str, ...]:
    save_project(handout(project), path)
    return ("It has the tables, but no answers. Keep your own copy to grade with.",)
