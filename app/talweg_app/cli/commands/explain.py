"""talweg explain"""

from argparse import Namespace

from talweg.analysis.decisions.answers import row_of
from talweg.data.notes import ranked
from talweg.files import open_project
from talweg.files.kept_model import KeptModel, rows_for
from talweg.progress_bar import ProgressBar
from talweg_app.cli import options
from talweg_app.cli.terminal import note, plain, print_json, print_table

_WORDS, _WIDEST = 8, 70


def run(arguments: Namespace) -> int:
    kept = KeptModel(open_project(arguments.network), arguments.run)
    with ProgressBar() as bar:
        table = rows_for(kept.run.snapshot, options.source_from(arguments), bar)
    note(*ranked(table.notes))
    with ProgressBar() as bar:
        found = kept.explain(table, arguments.rows, bar)
        texts = [kept.marked_texts(table, row, x.subject, bar) for row, x in enumerate(found)]
    if arguments.json:
        words = [
            {"words": {x.column: x.strongest(_WORDS) for x in own}} if own else {} for own in texts
        ]
        print_json({"rows": [x._asdict() | own for x, own in zip(found, words, strict=True)]})
        return 0
    base_words = kept.explainer().base_words
    what = "the probability of " if kept.model.plan.heads[0].classes else ""
    for row, each in enumerate(found):
        cells = {
            n: x for n, x in row_of(kept.model.encoder, table, row).items() if isinstance(x, str)
        }
        print(
            plain(
                f"Row {row + 1}: {what}{each.subject} is {each.output:.6g}, "
                f"and {base_words} {each.base:.6g}."
            )
        )
        print_table(
            [
                [f"  {name}", cells.get(name, "")[:_WIDEST], f"{x:+.4g}"]
                for name, x in each.largest(12)
            ]
        )
        for text in texts[row]:
            words_said = ", ".join(f"{word} ({x:+.2g})" for word, x in text.strongest(_WORDS))
            print(plain(f"  The words of {text.column} that count most: {words_said}"))
    return 0
