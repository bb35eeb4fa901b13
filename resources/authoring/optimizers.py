"""Lessons on momentum, Adam and schedules."""

from typing import Any

from authoring.parts import AS_WRITTEN, PLAIN, network, page, setup, table, typed
from talweg.data import Generated, TableFile
from talweg.lessons.schema import Lesson, Setup

_SURFACE: dict[str, Any] = {"kind": "weights", "pair": [[2, 1, 0], [2, 2, 0]]}
_VIEW: dict[str, Any] = {"Error surface": _SURFACE, "Curves": {}}
_NUMBERS = AS_WRITTEN.replace(tasks=(("y", "regress"),))


def _in_a_valley(name: str, rows: TableFile, **training: Any) -> Setup:
    """The rows are symmetric, so the bias stays at zero and two weights are all that move."""
    return setup(name, network(typed((0,), (-4,), (2.5,))), rows, _NUMBERS, epochs=40, **training)


def momentum() -> Lesson:
    valley = table("valley", "a b y; 0.5 3 3.5; 0.5 -3 -2.5; -0.5 3 2.5; -0.5 -3 -3.5")
    plain = _in_a_valley("Plain", valley, **PLAIN, learning_rate=0.1)
    heavy = _in_a_valley("Momentum", valley, **PLAIN | {"momentum": 0.65}, learning_rate=0.1)
    rolling = page(
        "A narrow valley",
        r"""One input is six times the size of the other, so the error is steep across the valley
        and gentle along it. Momentum adds each gradient $g$ to a velocity $v$:

        $$v \leftarrow \mu v + g, \qquad w \leftarrow w - \eta v$$

        Press: Run, to take 40 steps from the same start.

        Notice: plain descent zigzags and then crawls. With momentum the zigzags cancel, the small
        steps along the floor add up, and it reaches the bottom.

        Try: raise the momentum to 0.95 and press Train. It overshoots.""",
        [heavy, plain],
        "start_error train_error",
        _VIEW,
    )
    adam = _in_a_valley("Adam", valley, batches="all", learning_rate=0.2)
    sizing = page(
        "Adam sizes each step",
        r"""Adam keeps a running mean $m$ of each weight's gradient, and a mean $s$ of its square:

        $$w \leftarrow w - \eta \, m / \sqrt{s}$$

        Press: Run.

        Notice: Adam sets out on a diagonal, since each weight moves by about $\eta$ however steep
        its slope is. It does not zigzag, and reaches the bottom sooner. Its own
        momentum then carries it a little past.

        Try: make the rate ten times larger on each row. Plain descent diverges, and Adam does
        not.""",
        [adam, plain],
        "start_error train_error",
        _VIEW,
    )
    return Lesson(title="Momentum and Adam", pages=(rolling, sizing))


def schedules() -> Lesson:
    points, line = Generated(name="moons", rows=40, noise=0.4), network(typed((0,), (1,), (1,)))
    ways: dict[str, dict[str, Any]] = {
        "Cosine": {"learning_rate": 0.12, "schedule": "cosine"},
        "Large rate": {"learning_rate": 0.12},
        "Small rate": {"learning_rate": 0.0003},
    }
    noisy: dict[str, Any] = PLAIN | {"batches": "one"}
    cooling = page(
        "Large steps first",
        """Each step here uses one row, so its gradient is noisy. A schedule lowers the learning
        rate as training goes on. The cosine schedule brings it smoothly to zero.

        Press: Run, and click each row.

        Notice: the large rate gets near the bottom at once, and then jumps about it forever. The
        small rate is steady but does not arrive. The schedule starts like the first, and settles.

        Try: choose the schedule Steps, and find each drop of the rate in the curve.""",
        [setup(name, line, points, epochs=50, **noisy | way) for name, way in ways.items()],
        "train_error rises",
        _VIEW,
    )
    return Lesson(title="Schedules", pages=(cooling,))
