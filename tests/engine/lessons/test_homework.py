"""Goals, questions, the copy that is handed out, and the sheet of grades."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import talweg
from authoring.parts import network
from authoring.sequences import summing
from talweg.data import Bundled, DataSettings, Published, TableFile
from talweg.data.linking import link_table
from talweg.errors import FileError, TalwegError
from talweg.files import KeptRun, Project, open_project, save_project
from talweg.files.homework import handout
from talweg.lessons.goals import Goal
from talweg.lessons.questions import Answers, Question, numbers_in
from talweg.lessons.schema import Lesson, Page, Place, Setup
from talweg.lessons.verdicts import Judge
from talweg.network.kinds import Convolution
from talweg.training import Run
from talweg_app.cli import main
from talweg_app.shipped import COURSE, lessons
from tests.support.designs import design_of, trained

MASTER = lessons()["homework-neurons"]
SOLVED = network(6, "tanh", 1, "sigmoid")


def attempt(page, graph=None, data=None, **training):
    design = page.setups[0].design
    changes = {"graph": graph or design.graph, "data": design.data.replace(**data or {})}
    return trained(design.replace(training=design.training.replace(**training), **changes))


def verdict_on(project, *runs):
    return Judge().verdict(
        project.table_of, project.lesson.pages[0], [KeptRun("A", r) for r in runs]
    )


def hand_in(path, student, run=None, master=MASTER, **given):
    copy, answers = handout(open_project(master)), Answers(student=student, given=given)
    runs = {"runs": (KeptRun("Run 1", run),), "chosen": 0} if run else {}
    save_project(replace(copy, answers=answers, **runs), path)


@pytest.fixture(scope="module")
def project():
    return open_project(MASTER)


@pytest.fixture(scope="module")
def solved(project):
    return attempt(project.lesson.pages[0], SOLVED)


def _convolutional():
    layers = (Convolution(units=16), "max_pool", "batch_norm", "relu", Convolution(units=32))
    return network(*layers, "batch_norm", "relu", "global_pool", 10, "softmax")


SOLUTIONS = {
    "homework-neurons": {"graph": SOLVED},
    "homework-training": {"batches": "mini", "momentum": 0.9, "learning_rate": 0.05},
    "homework-depth": {"graph": network(*(8, "tanh") * 6, 1, "sigmoid")},
    "homework-generalization": {"weight_decay": 1},
    "homework-pictures": {"graph": _convolutional()},
    "homework-sequences": {"graph": summing("gru")},
}


@pytest.mark.parametrize("name", [part.homework for part in COURSE])
def test_each_homework_can_be_solved_but_not_by_its_starter(name):
    own = open_project(lessons()[name])
    page = own.lesson.pages[0]
    assert not verdict_on(own, attempt(page)).met
    assert verdict_on(own, attempt(page, **SOLUTIONS[name])).met


def test_the_answers_that_are_worked_by_hand_agree_with_the_engine():
    def kept(name, epochs):
        own = open_project(lessons()[name])
        design = (page := own.lesson.pages[1]).setups[0].design
        design = design.replace(training=design.training.replace(epochs=epochs))
        run = Run(design, design.data_key.prepare(own.table_of(design.source))).finish()
        return float(page.questions[0].answer), run

    answer, run = kept("homework-neurons", 0)
    assert run.model().outputs(np.array([[1.0, 2, 1]]))[0].item() == pytest.approx(answer)
    answer, run = kept("homework-training", 1)
    assert run.last.vector[1] == pytest.approx(answer)


def test_one_run_must_meet_all_the_goals(project, solved):
    page = project.lesson.pages[0]
    large, weak = attempt(page, network(20, "tanh", 1, "sigmoid")), attempt(page)
    assert not verdict_on(project, large, weak).met
    assert "weights: at most 30 (it has 81)" in verdict_on(project, large).message
    assert verdict_on(project, large, solved, weak).met


@pytest.mark.parametrize("data", [{"seed": 5}, {"validation": 0.02}, {"test": 0}])
def test_a_run_on_another_split_does_not_count(project, data):
    verdict = verdict_on(project, attempt(project.lesson.pages[0], SOLVED, data))
    assert verdict.best is None and not verdict.met


def test_a_goal_that_nobody_could_meet_is_refused():
    for wrong in ({"value": 90}, {"subject": "luck"}, {"subject": "training.optimizer"}):
        with pytest.raises(TalwegError):
            Goal().replace(**wrong)


@pytest.mark.parametrize("typed", ["0.25", "0,25", " .25 ", "1/4", "25%", "2.5e-1", "0.251"])
def test_a_number_is_right_however_it_is_typed(typed):
    assert Question(answer="0.25", tolerance=0.001).accepts(typed)


@pytest.mark.parametrize("typed", ["", "nan", "inf", "1/0", "a quarter", "0.25 or 0.5"])
def test_anything_else_is_no_number(typed):
    assert numbers_in(typed) == []


def test_the_copy_that_is_handed_out_holds_no_answer_and_no_work(project, solved, tmp_path):
    lesson = project.lesson.with_work(Place(), solved.design)
    own = replace(project, lesson=lesson, runs=(KeptRun("Solution", solved),), chosen=0)
    own = replace(own, design=solved.design, answers=Answers(student="Lecturer"))
    save_project(own, tmp_path / "own.talweg")
    out = tmp_path / "out.talweg"
    assert main(["lesson", str(tmp_path / "own.talweg"), "--hand-out", str(out)]) == 0
    with zipfile.ZipFile(out) as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    for secret in (b"linear map", b"8.5", b"tanh", b"Solution", b"Lecturer"):
        assert secret not in text
    with pytest.raises(FileError, match="your own copy"):
        talweg.grade(out, tmp_path)


def test_the_sheet_has_a_row_for_each_file_whatever_is_in_it(solved, tmp_path, capsys):
    (folder := tmp_path / "in").mkdir()
    why = {"why-layers": "=1+1, since\nlines add up"}
    hand_in(folder / "b.talweg", "Student B", solved, output="8,5", gradient="3", **why)
    hand_in(folder / "a.talweg", "Student A")
    (folder / "c.talweg").write_bytes((folder / "b.talweg").read_bytes()[:900])
    (folder / "notes.txt").write_text("late")

    sheet = talweg.grade(MASTER, folder)
    assert sheet["file"].tolist() == ["a.talweg", "b.talweg", "c.talweg"]
    assert sheet["points"].tolist()[:2] == [0, 2] and sheet["out of"][1] == 3
    assert why["why-layers"] in sheet.iloc[1].tolist()
    assert "c.talweg" in sheet["remark"][2]

    out = tmp_path / "grades.csv"
    assert main(["grade", "homework-neurons", str(folder), "--out", str(out)]) == 0
    assert "notes.txt" in capsys.readouterr().err
    saved = pd.read_csv(out)
    assert saved["page 1: score"][1] == sheet["page 1: score"][1] >= 0.95
    assert not any(str(cell).startswith("=") for cell in saved.iloc[1])


def test_goals_are_the_lecturers_and_scores_come_from_the_weights(project, solved, tmp_path):
    weak = attempt(project.lesson.pages[0], SOLVED, epochs=0)
    boast = replace(weak, history=replace(weak.history, rows=solved.history.rows[-1:].copy()))
    boast.history.rows[:, 0] = 0  # the scores of a solution, as those of its epoch 0
    hand_in(tmp_path / "history.talweg", "History", boast)
    hand_in(path := tmp_path / "goal.talweg", "Goal", weak)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = next(name for name in members if name.endswith(".json"))
    manifest = json.loads(members[name])
    manifest["lesson"]["pages"][0]["goals"] = [{"value": 0}]
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in (members | {name: json.dumps(manifest)}).items():
            archive.writestr(each, content)
    sheet = talweg.grade(MASTER, tmp_path)
    assert sheet["student"].tolist() == ["Goal", "History"]
    assert sheet["page 1: goal met"].tolist() == [0, 0]
    assert sheet["page 1: score"].max() < 0.8


def test_homework_on_the_lecturers_table_is_solved_without_that_file(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 9, (300, 2))  # so that rows repeat, but for the columns not in use
    table = pd.DataFrame({"id": range(1000, 1300), "a": x[:, 0], "b": x[:, 1]})
    table = table.assign(secret=rng.normal(size=300), y=np.where(x.sum(1) > 8, "high", "low"))
    table.to_csv(source := tmp_path / "rows.csv", index=False)
    linked, _ = link_table(TableFile(path=str(source)))
    design = design_of(SOLVED, linked, DataSettings(ignored=("secret",)))
    page = Page(setups=[Setup(name="Start", design=design)], goals=[Goal(value=0.8)])
    save_project(Project(design, lesson=Lesson(pages=(page,))), own := tmp_path / "own.talweg")
    (tmp_path / "class").mkdir()
    save_project(handout(open_project(own)), out := tmp_path / "class" / "out.talweg")

    source.rename(away := tmp_path / "away")
    copy = open_project(out)
    assert copy.design.source.path == str(out.with_name("rows.csv"))
    run = Run(copy.design, copy.design.data_key.prepare(copy.table_of(copy.design.source))).finish()
    assert verdict_on(copy, run).met
    save_project(replace(copy, runs=(KeptRun("Run 1", run),), chosen=0), out)
    away.rename(source)
    assert talweg.grade(own, out)["page 1: goal met"].tolist() == [1]


def test_a_goal_on_weights_counts_every_member(project):
    three = attempt(project.lesson.pages[0], SOLVED, members=3, epochs=1)
    assert "(it has 75)" in verdict_on(project, three).message


def test_a_branch_cannot_vouch_for_the_settings_that_trained_its_start(project, solved):
    goal = Goal(subject="training.optimizer", bound="exactly", value="adam")
    page = project.lesson.pages[0].replace(goals=[goal])
    whole, branch = (
        Judge().verdict(project.table_of, page, [KeptRun("A", solved, fork=fork)])
        for fork in (0, 9)
    )
    assert whole.met and not branch.met and "it has branched" in branch.message


def test_work_on_either_stand_in_for_a_download_is_judged(project):
    design = design_of(network(10, "softmax"), Published(name="mnist"), epochs=1)
    page = Page(setups=[Setup(name="Start", design=design)], goals=[Goal(value=0.01)])
    for name in ("digits", "digits-28"):
        run = KeptRun("A", trained(design.replace(source=Bundled(name=name))))
        assert Judge().verdict(project.table_of, page, [run]).met


def test_choices_that_differ_only_in_case_are_told_apart():
    question = Question(kind="choice", options="n; N", answer="N")
    assert question.accepts("N") and not question.accepts("n")


def test_a_handout_of_questions_alone_does_not_hold_the_lecturers_canvas(solved):
    lesson = Lesson(pages=(Page(questions=[Question(answer="1")]),))
    assert not handout(Project(solved.design, lesson=lesson)).design.graph.nodes
