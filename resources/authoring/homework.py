"""The homework that ends each part of the course. These are the lecturer's copies."""

from typing import Any

from authoring.parts import AS_WRITTEN, PLAIN, network, page, setup, table, typed
from authoring.sequences import adding, summing
from talweg.data import Bundled, DataSettings, Generated
from talweg.lessons.goals import Goal
from talweg.lessons.questions import Question
from talweg.lessons.schema import Lesson, Page, Setup
from talweg.network.kinds import Convolution

_HAND_IN = "Hand in: type your name above, and save the file with File > Save."
_BUILD: dict[str, Any] = {"Network": {}, "Curves": {}, "Predictions": {}}
_HELD_OUT = DataSettings(validation=0.25)


def _number(id: str, prompt: str, answer: float, tolerance: float = 0) -> Question:
    return Question(id=id, prompt=prompt, answer=f"{answer:g}", tolerance=tolerance)


def _choice(id: str, prompt: str, options: str, right: int) -> Question:
    answer = options.split(";")[right].strip()
    return Question(id=id, prompt=prompt, kind="choice", options=options, answer=answer)


def _sentences(id: str, prompt: str, model: str) -> Question:
    return Question(id=id, prompt=prompt, kind="text", answer=model)


def _at_most(subject: str, value: float) -> Goal:
    return Goal(subject=subject, bound="at_most", value=value)


def _task(title: str, text: str, start: Setup, goals: list[Goal], *asked: Question) -> Page:
    """A page on which the student mends a network."""
    bars = "Palette Settings"
    return page(
        title, text, [start], "weights test_error", _BUILD, bars, goals=goals, questions=asked
    )


def _quiz(title: str, text: str, shown: Setup, panels: dict[str, Any], *asked: Question) -> Page:
    return page(title, f"{text}\n\n{_HAND_IN}", [shown], "train_error", panels, "", questions=asked)


def homework_neurons() -> Lesson:
    corners = Generated(name="xor", rows=400, noise=0.1)
    one = setup("Your network", network(1, "sigmoid"), corners, _HELD_OUT, learning_rate=0.03)
    building = _task(
        "Beyond one line",
        "One neuron cannot learn these corners. Add to the network and press Train, until it "
        "meets the goal.",
        one,
        [Goal(value=0.95), _at_most("weights", 30)],
        _sentences(
            "why-layers",
            "Why does a second Dense layer not help, unless an activation stands before it?",
            "Two linear maps make one linear map, so the boundary is still a straight line.",
        ),
    )
    graph = network(typed((1, 0), (2, -1), (-1, 1)), "relu", typed((0.5,), (2,), (3,)))
    rows, numbers = table("point", "a b y; 2 1 8; 0 3 7; 1 1 4"), {"tasks": (("y", "regress"),)}
    by_hand = _quiz(
        "By hand",
        "Under Neurons, each edge shows its weight, and the last neuron gives the output $h$. Work "
        "out the answers for $a = 2$, $b = 1$ and $y = 8$, with the error $e = (h - y)^2$.",
        setup("Two ReLUs", graph, rows, AS_WRITTEN.replace(**numbers), epochs=0),
        {"Neurons": {}},
        _number("output", "What is the output h?", 8.5, 0.001),
        _number(
            "gradient",
            "What is the derivative of e by the edge whose weight is −1, from b?",
            2,
            0.001,
        ),
    )
    return Lesson(title="Homework 1: neurons and layers", pages=(building, by_hand))


def homework_training() -> Lesson:
    graph, spirals = (
        network(16, "tanh", 16, "tanh", 1, "sigmoid"),
        Generated(name="spirals", noise=0.1),
    )
    slow = setup("Your network", graph, spirals, _HELD_OUT, **PLAIN, learning_rate=0.01, epochs=300)
    tuning = _task(
        "Make descent work",
        "This network is large enough, but it hardly learns. Keep gradient descent, and change its "
        "settings until it meets the goal.",
        slow,
        [
            Goal(value=0.9),
            _at_most("epochs", 300),
            Goal(subject="training.optimizer", bound="exactly", value="gradient_descent"),
        ],
        _sentences(
            "what-helped",
            "Which change helped most, and why?",
            "Mini-batches, momentum and a larger rate each get further in the same epochs.",
        ),
    )
    line = table("line", "x y; -2 -2; 2 2")
    numbers, start = AS_WRITTEN.replace(tasks=(("y", "regress"),)), network(typed((0,), (3,)))
    steps = _quiz(
        "Steps on a bowl",
        r"With its bias at zero, this neuron has the error $E = 4 (w - 1)^2$. It starts at "
        r"$w = 3$, and plain descent has the rate $\eta = 0.1$.",
        setup("One weight", start, line, numbers, **PLAIN, learning_rate=0.1, epochs=6),
        {"Neurons": {}, "Curves": {}, "Predictions": {}},
        _number("first-step", "What is w after one step?", 1.4, 0.001),
        _number("largest-rate", "Above which rate does the error grow?", 0.25, 0.005),
    )
    return Lesson(title="Homework 2: training", pages=(tuning, steps))


def homework_depth() -> Lesson:
    graph, circles = network(*(8, "sigmoid") * 6, 1, "sigmoid"), Generated(name="circles")
    how: dict[str, Any] = PLAIN | {"batches": "mini", "learning_rate": 0.1, "epochs": 200}
    stuck = setup("Your network", graph, circles, _HELD_OUT, **how)
    mending = _task(
        "A deep network that is stuck",
        "Make this network learn, with as many Dense layers and the same optimizer.",
        stuck,
        [
            Goal(value=0.9),
            Goal(subject="layers", value=7),
            Goal(subject="training.optimizer", bound="exactly", value="gradient_descent"),
        ],
        _sentences(
            "why-stuck",
            "Why was it stuck, and how does your change cure that?",
            "Each sigmoid shrinks the gradient, so that it vanishes before the first layers.",
        ),
    )
    fading = _quiz(
        "How fast it fades",
        r"The slope of a sigmoid is $\sigma(s) (1 - \sigma(s))$. Press Run to see the gradient of "
        "each layer under Health.",
        stuck.replace(name="Six sigmoids"),
        {"Health": {"measure": "gradient"}},
        _number("slope", "What is the greatest slope of a sigmoid?", 0.25, 0.001),
        _choice(
            "skip",
            "A block computes x + f(x), and f has no slope. What is the slope of the block?",
            "0; 1; It depends on x",
            1,
        ),
    )
    return Lesson(title="Homework 3: deep networks", pages=(mending, fading))


def homework_generalization() -> Lesson:
    moons = Generated(name="moons", rows=1200, noise=0.55, seed=3)
    data = DataSettings(validation=0.8, learning_rows=500)
    how: dict[str, Any] = {"batches": "all", "learning_rate": 0.02, "early_stopping": False}
    graph = network(32, "relu", 32, "relu", 1, "sigmoid")
    roomy = setup("Your network", graph, moons, data, epochs=1000, **how)
    holding = _task(
        "Hold it back",
        "This network learns its 100 noisy rows by heart. Meet the goal without shrinking it, "
        "lowering its learning rate or stopping it early.",
        roomy,
        [
            Goal(value=0.8),
            Goal(subject="weights", value=1000),
            Goal(subject="epochs", value=1000),
            Goal(subject="training.learning_rate", value=0.02),
            Goal(subject="training.early_stopping", bound="exactly", value="no"),
        ],
        _sentences(
            "what-changed",
            "What did your change do to the training error and to the boundary?",
            "A penalty or dropout raises the training error, and makes the boundary smoother.",
        ),
    )
    judging = _quiz(
        "Which score to report",
        "Suppose that you tried thirty settings, and kept the best by its validation score.",
        roomy.replace(name="Overfitted"),
        {"Curves": {}, "Predictions": {}},
        _choice(
            "fair-score",
            "Which is a fair estimate of its score on new rows?",
            "Its training score; Its validation score; Its test score",
            2,
        ),
        _choice("sparse", "Which takes the weak weights to zero?", "L1; L2; Dropout", 0),
    )
    return Lesson(title="Homework 4: generalization", pages=(holding, judging))


def homework_pictures() -> Lesson:
    how: dict[str, Any] = {"learning_rate": 0.02, "schedule": "one_cycle", "epochs": 15}
    moved, dense = Bundled(name="digits-shifted"), network(32, "relu", 10, "softmax")
    seeing = _task(
        "Digits that move",
        "A dense network fails on digits that lie anywhere on the page. Build a better one.",
        setup("Your network", dense, moved, DataSettings(), **how),
        [Goal(value=0.9), _at_most("weights", 8000), Goal(subject="nodes.convolution", value=1)],
        _sentences(
            "why-convolution",
            "Why does your network need fewer weights, and yet do better?",
            "A filter is the same at every place, so what it learns at one holds at all.",
        ),
    )
    graph = network(Convolution(units=6, kernel=5, padding=0), "relu", "max_pool", 10, "softmax")
    ink = DataSettings(pixels="unit")
    sizes = _quiz(
        "Sizes",
        "Suppose that the convolution had ten filters of 7 × 7, with no padding and a stride of 1. "
        "The pictures are gray, and of 28 × 28 pixels.",
        setup("Six filters", graph, Bundled(name="digits-28"), ink, **how | {"epochs": 3}),
        {"Example": {}},
        _number("map-side", "How many values wide would each map be, before pooling?", 22),
        _number("filter-weights", "How many weights would it have, with its biases?", 500),
    )
    return Lesson(title="Homework 5: pictures", pages=(seeing, sizes))


def homework_sequences() -> Lesson:
    forgetful = adding("Your network", summing("rnn"), 60, 14)
    lasting = _task(
        "A longer memory",
        "The answer is the sum of two marked values among sixty. This loop forgets them. Change "
        "the network until it meets the goal.",
        forgetful,
        [Goal(value=0.9), _at_most("weights", 3000)],
        _sentences(
            "why-it-lasts",
            "How does the gradient reach the early steps in your network?",
            "A gate can keep the state unchanged, and attention reaches each step directly.",
        ),
    )
    fading = _quiz(
        "Through time",
        "Press Run to see under Health how much of the gradient reaches each earlier step.",
        forgetful.replace(name="RNN"),
        {"Health": {"measure": "reach"}},
        _number(
            "decay",
            "Each step keeps 0.9 of the gradient. What share is left after 20?",
            0.122,
            0.005,
        ),
        _choice(
            "order",
            "What tells a transformer the order of its steps?",
            "The queries; The positions; The layer norm",
            1,
        ),
    )
    return Lesson(title="Homework 6: sequences", pages=(lasting, fading))
