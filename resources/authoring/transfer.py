"""The lesson on pretrained networks."""

from typing import Any

from authoring.parts import page, setup
from talweg.data import Bundled, DataSettings
from talweg.lessons.schema import Lesson, Setup
from talweg.network import Graph
from talweg.network.kinds import Dense, Input, Output, Softmax
from talweg.network.kinds.joins import Concatenate
from talweg.network.kinds.pretrained import Pretrained
from talweg.network.layout.tidying import tidy
from talweg.network.templates import chain

_DATA = DataSettings(validation=0.2, test=0.4)
_DESCENT: dict[str, Any] = {"optimizer": "gradient_descent", "learning_rate": 0.5, "epochs": 60}


def _reader(name: str, pretrained: Pretrained | None, **training: Any) -> Setup:
    ending = Dense(initial="zeros"), Softmax(), Output()
    graph: Graph = chain([Input(), *([Concatenate()] if pretrained else ()), *ending])
    if pretrained:
        graph = graph.add(pretrained).connect(graph.next_id, 2)
    return setup(name, tidy(graph), Bundled(name="topics"), _DATA, **training or _DESCENT)


def transfer_learning() -> Lesson:
    frozen = _reader("Pretrained", Pretrained())
    borrowed = page(
        "Borrow what was learned",
        """There are only 64 sentences to learn from. Most words of a test sentence are in none of
        them, so counting words cannot work. A pretrained network has read a billion sentences, and
        knows that "drizzle" is like "rain". It stays frozen, and only the last layer learns.

        Press: Run, and click each row. The first time, agree to the download.

        Notice: on the map, the pretrained network puts the topics apart before any training.

        Try: point at the map to read the sentences, and drag across the curves.""",
        [_reader("From scratch", None), frozen],
        "train_wrong test_wrong",
        {"Map": {}, "Network": {}, "Curves": {}},
    )
    inside = page(
        "It is made of the same parts",
        """The pretrained network is six transformer blocks, like those of the tiny GPT. It cuts a
        sentence into tokens, and its features are the means of their values.

        Press: Run. Then double-click Pretrained, and double-click a block inside it.

        Notice: each square is one head of attention. In this first block, some heads look at the
        token before or after, which shows as a line beside the diagonal. Esc leads back out.

        Try: choose another block or another training row, and point at a token.""",
        [frozen],
        "test_wrong",
        {"Example": {"block": "0"}, "Network": {}},
        bars="",
    )
    tuning: dict[str, Any] = {"learning_rate": 0.01, "batch_size": 16, "epochs": 12}
    tuned = page(
        "Fine-tuning",
        """An unfrozen block learns too, from its pretrained weights and in much smaller steps. It
        must run again at every step, where a frozen one runs once for each row.

        Press: Run, and click each row.

        Notice: the unfrozen block pulls each topic into a tight cluster, and the loss falls sooner.
        Yet its 1.8 million more weights get no more test sentences right. Fine-tuning pays with
        thousands of rows, or with data unlike what the network has seen.

        Try: select Pretrained, and unfreeze three blocks.""",
        [
            _reader("Frozen", Pretrained(), **tuning),
            _reader("One block unfrozen", Pretrained(unfrozen=1), **tuning),
        ],
        "test_wrong weights",
        {"Curves": {}, "Network": {}, "Map": {}},
    )
    return Lesson(title="Transfer learning", pages=(borrowed, inside, tuned))
