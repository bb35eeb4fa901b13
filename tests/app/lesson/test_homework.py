"""Homework in the window, as a student does it and as a lecturer sets and grades it."""

import base64
from dataclasses import replace

import pandas as pd
from PIL import Image
from PySide6.QtGui import QDesktopServices

from talweg.files import open_project, save_project
from talweg.lessons.schema import Lesson, Page
from talweg_app.document.starters import example
from talweg_app.shipped import lessons
from talweg_app.window.files.homework import SheetDialog


def solve(user):
    user.fill(user.setting("weight_decay"), 1)
    user.train()
    user.settle()
    assert user.window.lesson.tasks.verdict.text().startswith("Goal met")


def test_a_students_work_outlasts_run_turning_and_saving_and_is_graded(user, tmp_path):
    window, lesson = user.window, user.window.lesson
    user.open(lessons()["homework-generalization"])
    assert not lesson.editing.associatedObjects()[-1].isVisible()
    user.click(lesson.student)
    user.type("Student A")
    solve(user)
    user.click(lesson.tasks.fields[0].field)
    user.type("Smoother.")
    user.click(lesson.run)
    user.settle()
    user.click(lesson.turners[1])
    user.click(lesson.tasks.fields[0].buttons.buttons()[2])
    assert user.document.design.training.weight_decay == 0
    (folder := tmp_path / "in").mkdir()
    user.save(folder / "a.talweg")
    user.press("Ctrl+N")

    user.open(folder / "a.talweg")
    user.click(lesson.turners[0])
    user.settle()
    assert user.document.design.training.weight_decay == 1
    assert lesson.tasks.verdict.text().startswith("Goal met")
    assert lesson.tasks.fields[0].field.toPlainText() == "Smoother."
    user.click(lesson.start_over)
    assert user.document.design.training.weight_decay == 0
    user.press("Ctrl+Z")
    assert user.document.design.training.weight_decay == 1
    user.press("Ctrl+S")
    user.settle()

    user.pick(window.menus.lessons, "Copy a Homework", "Generalization")
    user.pick(window.menus.lessons, "Grade")
    user.name_file(folder)
    dialog = user.dialog(SheetDialog)
    assert dialog.table.row_text(0)[:4] == ["Student A", "a.talweg", "2", "3"]
    user.click(dialog.save)
    user.name_file(tmp_path / "grades.csv")
    assert "Smoother." in pd.read_csv(tmp_path / "grades.csv").iloc[0].tolist()
    dialog.close()


def test_a_lecturer_adds_a_question_and_hands_out_a_copy_without_its_answer(user, tmp_path):
    user.pick(user.window.menus.lessons, "Copy a Homework", "Neurons")
    user.settle()
    tasks = user.window.lesson.editor.tasks
    user.click(tasks.add_question)
    form = tasks.entries["questions"][-1].form
    user.fill(form.editors["prompt"], "How many layers?")
    user.fill(form.editors["answer"], "2")
    assert user.document.page.questions[-1].accepts("2")
    user.pick(user.window.menus.lessons, "Save a Copy to Hand Out")
    user.name_file(tmp_path / "out.talweg")
    asked = open_project(tmp_path / "out.talweg").lesson.pages[0].questions[-1]
    assert (asked.prompt, asked.answer) == ("How many layers?", "")


def reds_in(widget):
    picture = widget.grab().toImage()
    places = ((x, y) for x in range(0, picture.width(), 4) for y in range(0, picture.height(), 4))
    return sum(picture.pixelColor(x, y).name() == "#ff0000" for x, y in places)


def test_text_shows_what_the_file_holds_and_opens_a_link_only_on_a_click(
    user, tmp_path, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()))
    Image.new("RGB", (40, 40), "red").save(red := tmp_path / "red.png")
    outside = f'![a]({red}) ![b]({red.as_uri()}) <img src="{red}">'
    links = f"[web](https://example.org/a) [program]({red.as_uri()})"
    pages = [
        Page(text=f"**Bold** $x^2$ costs $5 or $6.\n\n{links}\n\n{outside}"),
        Page(text="![stored](red)"),
    ]
    lesson = Lesson(pages=pages, pictures={"red": base64.b64encode(red.read_bytes()).decode()})
    save_project(replace(example(), lesson=lesson), path := tmp_path / "text.talweg")
    user.open(path)
    text = user.window.lesson.text
    assert "Bold \ufffc costs $5 or $6." in text.toPlainText()
    assert reds_in(text) == 0 and opened == []
    user.follow_link(text, "program")
    user.follow_link(text, "web")
    assert opened == ["https://example.org/a"]
    user.click(user.window.lesson.turners[1])
    user.settle()
    assert reds_in(text) > 50


def test_a_run_of_homework_is_unsaved_work_and_outlasts_training_more(user, tmp_path):
    user.open(lessons()["homework-training"])
    user.save(tmp_path / "a.talweg")
    user.click(user.window.lesson.run)
    user.settle()
    assert user.document.modified
    (first,) = user.document.project.runs
    user.fill(user.setting("patience"), 150)
    user.train()
    kept, longer = user.document.project.runs
    assert kept.snapshot is first.snapshot and longer.snapshot.epoch > first.snapshot.epoch
    user.save(tmp_path / "b.talweg")
    assert len(open_project(tmp_path / "b.talweg").runs) == 2
