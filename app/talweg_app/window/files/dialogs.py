"""Dialogs that answer through a callback, so that no nested event loop ever runs."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

Button = QMessageBox.StandardButton


def message_box(parent: QWidget | None, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    box = QMessageBox(icon, "Talweg", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def warn(parent: QWidget | None, problem: object) -> None:
    message_box(parent, str(problem), QMessageBox.Icon.Warning).open()


def ask(parent: QWidget, question: str, answers: Mapping[Button, Callable[[], object]]) -> None:
    """Asks a question. The first answer is the default, and Cancel is always offered."""
    box = message_box(parent, question, QMessageBox.Icon.Question)
    for answer in (*answers, Button.Cancel):
        box.addButton(answer)
    box.setDefaultButton(next(iter(answers)))
    box.finished.connect(lambda code: answers.get(Button(code), lambda: None)())
    box.open()


def choose_folder(parent: QWidget, title: str, chosen: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent.window(), title, str(QSettings().value("folder", "")))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda path: chosen(Path(path)))
    dialog.open()


def choose_file(
    parent: QWidget, title: str, filters: str, chosen: Callable[[Path], object], save_as: str = ""
) -> None:
    """Asks for a file to read or, given a name to suggest, for one to write."""
    dialog = QFileDialog(parent, title, str(QSettings().value("folder", "")), filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(save_as).suffix)
        dialog.selectFile(save_as)
        dialog.filterSelected.connect(
            lambda name: dialog.setDefaultSuffix(name.rpartition(".")[2].rstrip(")"))
        )
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)

    def accepted() -> None:
        path = Path(dialog.selectedFiles()[0])
        QSettings().setValue("folder", str(path.parent))
        suffix = f".{dialog.defaultSuffix()}"
        whole = path.with_name(path.name + suffix)  # Qt takes the end of "rate 0.1" for a suffix
        if not save_as or f"(*{path.suffix.lower()})" in filters:
            chosen(path)
        elif whole.exists():
            ask(parent, f"Replace {whole.name}?", {Button.Yes: lambda: chosen(whole)})
        else:
            chosen(whole)

    dialog.accepted.connect(accepted)
    dialog.open()
