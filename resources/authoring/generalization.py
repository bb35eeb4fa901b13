"""Lessons on holding a network back, and on judging it fairly."""

from typing import Any

from authoring.parts import PLAIN, network, page, setup
from talweg.data import Bundled, DataSettings, Generated
from talweg.lessons.schema import Lesson, Setup
from talweg.network.kinds import Dropout


def dropout() -> Lesson:
    moons = Generated(name="moons", rows=1200, noise=0.45)
    data = DataSettings(validation=0.4, test=0.25, learning_rows=160)
    how: dict[str, Any] = {"batches": "all", "learning_rate": 0.01, "early_stopping": False}
    shapes = {
        "Dropout 0.6": network(*(32, "relu", Dropout(rate=0.6)) * 2, 1, "sigmoid"),
        "None": network(*(32, "relu") * 2, 1, "sigmoid"),
    }
    dropping = page(
        "Units that drop out",
        """At each training step, dropout sets a random share of a layer's values to zero. No unit
        can rely on any other, so together they cannot build a bay around one point. When the
        network predicts, all the units take part.

        Press: Run, and click each row.

        Notice: without dropout, the boundary bends around single points and the validation error
        soars. With it the training error stays higher, and the test error is far lower.

        Try: select a Dropout node and set its rate to 0.95. Too much of it underfits.""",
        [setup(name, graph, moons, data, epochs=500, **how) for name, graph in shapes.items()],
        "train_error test_error",
        {"Predictions": {}, "Curves": {"parts": "validation"}, "Network": {}},
    )
    return Lesson(title="Dropout", pages=(dropping,))


def l1_and_l2() -> Lesson:
    data = DataSettings(validation=0, test=0.5, learning_rows=40, ignored=("s2", "s4"))
    how: dict[str, Any] = PLAIN | {"learning_rate": 0.1, "schedule": "cosine", "epochs": 400}
    penalties = {"L1": {"l1_penalty": 18}, "L2": {"weight_decay": 20}, "None": {}}
    shrinking = page(
        "Shrink, or choose",
        r"""One linear neuron predicts the course of diabetes from 40 patients. Each penalty adds a
        charge to the error: $\sum w^2$ for L2, which is weight decay, and $\sum |w|$ for L1.

        Press: Run, and click each row.

        Notice: L2 shrinks all the weights, and leaves none at zero, since its pull fades as a
        weight gets small. The pull of L1 stays the same, so it takes the weak weights to zero and
        keeps a few inputs.

        Try: raise the L1 penalty and press Train, until one input is left.""",
        [
            setup(name, network(1), Bundled(name="diabetes"), data, **how | own)
            for name, own in penalties.items()
        ],
        "zero_weights train_error test_error",
        {"Neurons": {}},
    )
    return Lesson(title="L1 beside L2", pages=(shrinking,))


def test_set() -> Lesson:
    noisy = Generated(name="spirals", rows=3000, noise=1)
    how: dict[str, Any] = {"batches": "all", "learning_rate": 0.05, "early_stopping": False}

    def judged_on(rows: int) -> Setup:
        data = DataSettings(validation=rows / (60 + rows), test=0.5, learning_rows=60 + rows)
        graph = network(16, "relu", 16, "relu", 1, "sigmoid")
        return setup(f"On {rows} rows", graph, noisy, data, epochs=120, **how)

    choosing = page(
        "The winner flatters",
        """These points are so noisy that a network can do little better than guess. Twenty are
        trained from different starts, and the one that is wrong least on the validation rows wins.

        Press: Run, and click each row.

        Notice: on 20 validation rows the curves fan out by luck alone, and the winner looks good.
        On test rows it is no better than the rest. Rows that took part in a choice cannot judge
        it, so a test set is kept apart and used once.

        Try: on the second row, see how much narrower 500 rows make the fan.""",
        [judged_on(20), judged_on(500)],
        "least_validation_wrong winners_test_wrong",
        {"Curves": {"measure": "score", "parts": "validation"}, "Predictions": {}},
        bars="",
        repeats=20,
    )
    return Lesson(title="Why a test set is kept apart", pages=(choosing,))
