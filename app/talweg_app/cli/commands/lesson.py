"""talweg lesson"""

from argparse import Namespace

from talweg.errors import SettingsError
from talweg.files import Project, open_project, save_project
from talweg.files.homework import handout, lesson_of
from talweg.lessons.measures import FIGURES
from talweg.lessons.runner import data_note, run_page
from talweg.lessons.verdicts import Judge
from talweg.pretrained.choice import fetch_models
from talweg.progress_bar import ProgressBar
from talweg_app.cli import options
from talweg_app.cli.terminal import note, plain, print_json, print_table
from talweg_app.shipped import lesson_path, lessons


def run(arguments: Namespace) -> int:
    if (name := arguments.name) is None:
        return _list(as_json=arguments.json)
    if arguments.seed < 0:
        raise SettingsError("--seed cannot be negative.")
    project = open_project(path := lesson_path(name))
    lesson, pages, judge = lesson_of(project, path.name), [], Judge()
    if arguments.out:
        options.check_out(arguments, "handout", path, *project.sources)
        save_project(handout(project), arguments.out)
        note(f"Saved the students' copy as {arguments.out}. It has the tables, but no answers.")
        return 0
    verdicts = [judge.verdict(project.table_of, page, project.runs) for page in lesson.pages]
    for page, verdict in zip(lesson.pages, verdicts, strict=True):
        if verdict and not arguments.json:  # first, for whoever marks homework
            print(plain(f"{page.title}: {verdict.message}\n"), flush=True)
    _fetch_models(project)
    for page, verdict in zip(lesson.pages, verdicts, strict=True):
        with ProgressBar() as bar:
            outcomes = list(run_page(page, project.table_of, bar, arguments.seed))
        rows = [{"name": outcome.setup.name, **outcome.figures} for outcome in outcomes]
        about = {"title": page.title, "data": data_note(page), "repeats": page.repeats}
        goal = verdict and {"met": verdict.met, "message": verdict.message}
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
    titles = {name: lesson_of(open_project(path), name).title for name, path in lessons().items()}
    if as_json:
        print_json([{"name": name, "title": title} for name, title in titles.items()])
    else:
        print_table([[str(number), *entry] for number, entry in enumerate(titles.items(), 1)])
    return 0
