"""`talweg pretrained`: the models for photos and text, and the cache of their features."""

from argparse import Namespace
from pathlib import Path

from talweg.files import is_project, open_project
from talweg.pretrained import PretrainedEncoding, cache, models
from talweg.progress_bar import ProgressBar
from talweg.wording import megabytes
from talweg_app.cli.terminal import note, print_table


def run(arguments: Namespace) -> int:
    if arguments.clear_cache:
        note(f"Deleted {megabytes(cache.clear_cache())} of features.")
    for name, revision in _wanted(arguments.name) if arguments.name else ():
        note(models.announcement(name))
        with ProgressBar() as bar:
            models.download(name, bar, revision)
    if not (arguments.name or arguments.clear_cache):
        rows = [
            [
                name,
                m.purpose,
                f"{m.megabytes} MB",
                m.license,
                "yes" if models.is_at_hand(name) else "no",
            ]
            for name, m in models.KNOWN.items()
        ]
        print_table([["Model", "For", "Size", "License", "Downloaded"], *rows])
        print(
            f"The cache holds {megabytes(cache.cache_size())} of features, in {cache.cache_path()}"
        )
    return 0


def _wanted(name: str) -> list[tuple[str, str]]:
    """The names and revisions of the models to download."""
    if not is_project(Path(name)):
        return [(models.full_name(name), "")]
    codes = (code for run in open_project(Path(name)).runs for code in run.snapshot.encoder.inputs)
    own = (code.model for code in codes if isinstance(code, PretrainedEncoding))
    return list(dict.fromkeys((model.name, model.revision) for model in own if model.revision))
