"""talweg lesson"""

from argparse import Namespace
from pathlib import Path

from talweg.errors import FileError, SettingsError
from talweg.files import Project, is_project, open_project
from talweg.lessons.goals import check_goal
from talweg.lessons.measures import FIGURES
from talweg.lessons.runner import data_note, run_page
from talweg.lessons.schema import Lesson
from talweg.pretrained.choice import fetch_models
from talweg.progress_bar import ProgressBar
from talweg_app.cli.terminal import note, plain, print_json, print_table
from talweg_app.shipped import lessons, shipped_path


def run(arguments: Namespace) -> int:
    if (name := arguments.name) is None:
        return _list(as_json=arguments.json)
    if arguments.seed < 0:
        raise SettingsError("--seed cannot be negative.")
    path = Path(name) if is_project(Path(name)) else shipped_path("lesson", name)
    project = open_project(path)
    lesson, pages = _lesson_of(project, path), []
    model = project.chosen_run.snapshot if project.chosen_run else None
    verdicts = [check_goal(page, model) for page in lesson.pages]
    for page, verdict in zip(lesson.pages, verdicts, strict=True):
        if verdict and not arguments.json:  # first, for whoever marks homework
            print(plain(f"{page.title}: {verdict.message}\n"), flush=True)
    _fetch_models(project)
    for page, verdict in zip(lesson.pages, verdicts, strict=True):
        with ProgressBar() as bar:
            outcomes = list(run_page(page, project.table_of, bar, arguments.seed))
        rows = [{"name": outcome.setup.name, **outcome.figures} for outcome in outcomes]
        about = {"title": page.title, "data": data_note(page), "repeats": page.repeats}
        goal = verdict and verdict._asdict()
        pages.append({**about, "text": page.text, "figures": rows, "goal": goal})
        if arguments.json or not outcomes:
            continue
        repeats = f" Over {page.repeats} repeats." if page.repeats > 1 else ""
        print(plain(f"{lesson.title}: {page.title}\nData: {about['data']}.{repeats}\n"))
        print_table(
            [["", *(FIGURES[name].title for name in page.figures)]]
            + [
                [each.setup.name, *(FIGURES[n].spelled(x) for n, x in each.figures.items())]
                for each in outcomes
            ]
        )
        print(flush=True)
    if arguments.json:
        print_json({"title": lesson.title, "pages": pages})
    return 0


def _fetch_models(project: Project) -> None:
    designs = (design for design in project.designs if design.data_key.pretrained)
    if design := next(designs, None):
        with ProgressBar() as bar:
            table = project.table_of(design.source, bar)
            if not fetch_models(table.columns, design.data_key.pretrained, bar, note):
                note("The figures below are those without the pretrained model.")


def _list(*, as_json: bool) -> int:
    titles = {name: _lesson_of(open_project(path), path).title for name, path in lessons().items()}
    if as_json:
        print_json([{"name": name, "title": title} for name, title in titles.items()])
    else:
        print_table([[str(number), *entry] for number, entry in enumerate(titles.items(), 1)])
    return 0


def _lesson_of(project: Project, path: Path) -> Lesson:
    if project.lesson is None:
        raise FileError(f"{path.name} holds no lesson. Write one in the window, under Lessons.")
    return project.lesson
