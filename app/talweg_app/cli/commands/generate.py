"""`talweg generate`: samples from a network that has learned a text."""

from argparse import Namespace

from talweg.analysis.sequences.sampling import Prompt, samples, text_code
from talweg.files import open_project
from talweg.progress_bar import ProgressBar
from talweg_app.cli.terminal import plain


def run(arguments: Namespace) -> int:
    model = open_project(arguments.network).model(arguments.run)
    prompt = Prompt().replace(**{name: getattr(arguments, name) for name in Prompt.model_fields})
    with ProgressBar() as bar:
        found = samples(model, prompt, bar)
    between = "\n" if text_code(model).layout.text == "lines" else "\n\n"
    print("\n".join(map(plain, between.join(found).split("\n"))))
    return 0
