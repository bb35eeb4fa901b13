"""Running a lesson's page, alike for the window and the command line."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from talweg.data import Dataset, Generated, Source, Table
from talweg.lessons.measures import FIGURES, Finished, Found
from talweg.lessons.schema import Page, Setup, at_hand
from talweg.progress import Progress, no_progress, within
from talweg.training import Design, Run, Snapshot
from talweg.training.design import DataKey


class Outcome(NamedTuple):
    """One setup's runs, and its figures over them."""

    setup: Setup
    runs: tuple[Snapshot, ...]  # those on the setup's own split
    figures: dict[str, Found]


def data_note(page: Page) -> str:
    """Which data the page uses."""
    notes = []
    for setup in page.setups:
        asked, used = setup.design.source, setup.worked.source
        is_stand_in = used != asked and used == at_hand(setup.design).source
        instead = f", since {asked.title} is not downloaded" if is_stand_in else ""
        notes.append(used.title + instead)
    return "; ".join(dict.fromkeys(notes))


def designs_of(page: Page, setup: Setup, seed: int = 0) -> list[Design]:
    """A design for each repeat. Another `seed` gives other weights, splits and generated points."""
    design, first = at_hand(setup.design), seed * page.repeats
    if isinstance(source := design.source, Generated):
        design = design.replace(source=source.replace(seed=(source.seed + seed) % 2**31))
    return [
        design.replace(
            training=design.training.replace(seed=(design.training.seed + first + step) % 2**31),
            data=design.data.replace(seed=design.data.seed + first + step * page.new_splits),
        )
        for step in range(page.repeats)
    ]


def run_page(
    page: Page,
    read: Callable[[Source, Progress], Table],
    progress: Progress = no_progress,
    seed: int = 0,
    watch: Callable[[int, int, Run], object] | None = None,
) -> Iterator[Outcome]:
    """Trains each setup of a page in turn. `read` is its project's `table_of`.

    `watch` is called at each epoch with the setup's row, the repeat and the run.
    """
    aside = within(progress, 0, 0)

    @cache
    def table_of(source: Source) -> Table:
        return read(source, aside)

    @lru_cache(maxsize=1)
    def dataset_of(key: DataKey, source: Source) -> Dataset:
        return key.prepare(table_of(source), aside)

    done, total = 0, len(page.setups) * page.repeats
    for row, setup in enumerate(page.setups):
        runs, measured = list[Snapshot](), []
        for repeat, design in enumerate(designs_of(page, setup, seed)):
            dataset = dataset_of(design.data_key, design.source)
            run = Run(design, dataset, progress=progress)
            for epoch in run:
                progress((done + epoch / run.schedule.epochs) / total)
                if watch:
                    watch(row, repeat, run)
            finished, done = Finished(run.snapshot(), dataset, progress), done + 1
            measured.append({name: FIGURES[name].measure(finished) for name in page.figures})
            if not (runs and page.new_splits):
                runs.append(finished.run)
        figures = {n: FIGURES[n].combined([each[n] for each in measured]) for n in page.figures}
        yield Outcome(setup, tuple(runs), figures)
