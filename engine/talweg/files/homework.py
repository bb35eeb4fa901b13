"""Homework as files: the copy that is handed out, and the sheet for those that are handed in."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from talweg.data import Generated, TableFile
from talweg.data.linking import is_embedded
from talweg.data.parsing.text import folded
from talweg.errors import FileError, TalwegError
from talweg.files.load import is_project, open_project
from talweg.files.project import Project
from talweg.lessons.questions import Answers
from talweg.lessons.schema import Lesson, Page
from talweg.lessons.verdicts import Judge, Verdict
from talweg.network import Graph
from talweg.progress import Progress, no_progress, within
from talweg.training import Design
from talweg.values import Array
from talweg.wording import counted, listed, quoted

Row = dict[str, str | float]


def lesson_of(project: Project, name: str) -> Lesson:
    """A project's lesson. Raises FileError, with the file's `name`, if it has none."""
    if project.lesson is None:
        raise FileError(f"{name} holds no lesson. Write one in the window, under Lessons.")
    return project.lesson


def _require_sound(lesson: Lesson) -> None:
    """Refuses tasks that nobody could get right."""
    for number, page in enumerate(lesson.pages, 1):
        faults = [question.fault for question in page.questions]
        if page.goals and not page.setups:
            faults.append("Its goals need a network, whose data they are judged on. Add one.")
        elif any(goal.subject == "score" for goal in page.goals):
            lacks = not page.setups[0].design.data.validation
            faults.append("A goal on the score needs validation rows in its first network." * lacks)
        if fault := next(filter(None, faults), ""):
            raise FileError(f"Page {number} of the lesson has a fault. {fault}")


def handout(project: Project, progress: Progress = no_progress) -> Project:
    """The students' copy: the tasks and their tables, with no answer, run or work of anyone's."""
    _require_sound(lesson := lesson_of(project, "This project"))

    def blank(page: Page) -> Page:
        questions = [each.replace(answer="", tolerance=0) for each in page.questions]
        setups = [each.replace(own=None) for each in page.setups]
        return page.replace(questions=questions, setups=setups, own=None)

    pages = tuple(map(blank, lesson.pages))
    used = {n: x for n, x in lesson.pictures.items() if any(n in page.text for page in pages)}
    lesson = lesson.replace(pages=pages, pictures=used, is_handout=True)
    # The lecturer's canvas may hold a solution, so a lesson without networks gets a blank one.
    first = next(iter(lesson.designs), None) or Design(graph=Graph(), source=Generated(name="xor"))
    copy = Project(first, embedded=project.embedded, lesson=lesson)
    for source in dict.fromkeys(copy.sources):
        if isinstance(source, TableFile) and not is_embedded(source, copy.embedded):
            table = project.table_of(source, progress)
            copy = copy.with_completed_reading(source, table)
            copy = replace(copy, embedded={**copy.embedded, table.digest: table})
    return copy


class Sheet(NamedTuple):
    """The marks of a class, with a row for each file."""

    columns: dict[str, Array]
    notes: tuple[str, ...]


def grade(
    master: Project,
    own_file: Path | None,
    handed_in: Iterable[Path],
    progress: Progress = no_progress,
) -> Sheet:
    """Marks some files, and those in some folders, by the lecturer's own copy of a lesson."""
    lesson = lesson_of(master, own_file.name if own_file else "This project")
    if lesson.is_handout:
        raise FileError(
            "This is the copy that was handed out, which has no answers. Grade with your own copy."
        )
    if not lesson.has_tasks:
        raise FileError("This lesson sets no goal and asks no question, so it cannot be graded.")
    _require_sound(lesson)
    for page in lesson.pages:  # a table that is lacking is no fault of a student's
        if page.goals and isinstance(source := page.setups[0].design.source, TableFile):
            master.table_of(source, within(progress, 0, 0))
    files, others = _files_in(handed_in, own_file)
    judge, share = Judge(), 1 / len(files)
    rows = [
        _row(
            lesson,
            partial(judge.verdict, master.table_of),
            path,
            name,
            within(progress, index * share, share),
        )
        for index, (path, name) in enumerate(files.items())
    ]
    names = Counter(folded(str(row["student"])) for row in rows)
    for row in rows:
        if row["student"] and names[folded(str(row["student"]))] > 1:
            row["remark"] = f"Another file has this student's name too. {row['remark']}".strip()
    rows.sort(key=lambda row: (not row["student"], folded(str(row["student"]))))
    headings = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    notes = [f"Left out {listed(others)}, as only Talweg's files are graded."] if others else []
    if remarks := sum(bool(row["remark"]) for row in rows):
        notes.append(f"See the remark on {counted(remarks, 'file')}.")
    columns = {name: np.array([row.get(name, "") for row in rows], object) for name in headings}
    return Sheet(columns, tuple(notes))


def _files_in(paths: Iterable[Path], own: Path | None) -> tuple[dict[Path, str], list[str]]:
    """The files to grade, each with its name in the sheet, and the names of any others."""
    found, others = dict[Path, str](), []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - Path raises in a forbidden folder
            found.setdefault(path.resolve(), str(path))
            continue
        for file in sorted(filter(os.path.isfile, path.rglob("*"))):
            name = file.relative_to(path).as_posix()
            if any(part.startswith(".") for part in name.split("/")):
                continue
            if is_project(file):
                found.setdefault(file.resolve(), name)
            else:
                others.append(name)
    found = {path: name for path, name in found.items() if not own or path != own.resolve()}
    if not found:
        raise FileError("There is no handed-in .talweg file there. Unpack any archive first.")
    return found, others


def _row(
    lesson: Lesson, judge: Callable[..., Verdict | None], path: Path, name: str, progress: Progress
) -> Row:
    progress(0)
    row: Row = {"student": "", "file": name, "points": "", "out of": "", "remark": ""}
    try:
        work = open_project(path)
    except FileError as problem:
        return row | {"remark": f"{problem} The student can send it again."}
    marks, remarks = list[bool](), _remarks_on(work, lesson)
    for number, page in enumerate(lesson.pages, 1):
        try:
            verdict = judge(page, work.runs, progress)
        except (TalwegError, MemoryError) as problem:
            remarks.append(f"Page {number} could not be judged. {problem}".strip())
            marks.append(False)
            verdict = None
        if verdict:
            marks.append(verdict.met)
            best = verdict.best
            found = {"score": best.score, "test score": best.test_score} if best else {}
            row[f"page {number}: goal met"] = int(verdict.met)
            for title in ("score", "test score"):
                score = found.get(title)
                row[f"page {number}: {title}"] = "" if score is None else round(float(score), 4)
            unseen = "No run was trained on this page's data and split."
            row[f"page {number}: verdict"] = verdict.message if best else unseen
        row |= _answers_to(page, number, work.answers, marks)
    totals = {"points": sum(marks), "out of": len(marks)}
    return row | totals | {"student": work.answers.student, "remark": " ".join(remarks)}


def _remarks_on(work: Project, lesson: Lesson) -> list[str]:
    remarks = [] if work.answers.student else ["It gives no name."]
    if work.lesson is None:
        return [*remarks, "It holds no lesson."]
    shares_a_question = {q.id for q in work.lesson.questions} & {q.id for q in lesson.questions}
    if work.lesson.title != lesson.title and not shares_a_question:
        remarks.append(f"It belongs to another lesson, {quoted(work.lesson.title)}.")
    return remarks


def _answers_to(page: Page, number: int, answers: Answers, marks: list[bool]) -> Row:
    """The cells for a page's questions. It adds to `marks`."""
    cells: Row = {}
    for index, question in enumerate(page.questions, 1):
        cells[f"{number}.{index} {question.prompt}"] = given = answers.given.get(question.id, "")
        if question.is_marked:
            marks.append(question.accepts(given))
            cells[f"{number}.{index} right"] = int(marks[-1])
    return cells
