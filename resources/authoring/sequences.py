"""Lessons on networks with memory and attention."""

from typing import Any

from authoring.parts import page, setup
from talweg.api.layers import Layer, graph_of
from talweg.data import Bundled, DataSettings, Generated
from talweg.lessons.schema import Lesson, Setup
from talweg.network import Graph, Wire

_HOW: dict[str, Any] = {"learning_rate": 0.01, "batch_size": 32, "clip_norm": 1}
_LOOK: dict[str, Any] = {"Example": {}, "Network": {}, "Curves": {}}


def summing(cell: str | None, units: int = 24) -> Graph:
    x = Layer("input")
    body = x.then(cell, units=units) if cell else x.then("dense", units=24).then("tanh")
    return graph_of(body.then("last_step").then("dense").then("output"))


def adding(name: str, graph: Graph, length: int, epochs: int) -> Setup:
    source = Generated(name="adding", length=length, rows=2000)
    return setup(name, graph, source, DataSettings(), epochs=epochs, early_stopping=False, **_HOW)


def memory() -> Lesson:
    near = page(
        "A loop remembers",
        """Each row is a sequence of ten values, two of them marked. The answer is the sum of those
        two. A loop reads one step at a time, and keeps a state from each step to the next.

        Press: Run, and click each row.

        Notice: without a loop, the last step knows nothing of the others, and the error stays near
        1. The RNN's state changes where a value is marked.

        Try: double-click RNN, and switch on Unrolled. Every step uses the same weights.""",
        [adding("RNN", summing("rnn"), 10, 30), adding("No loop", summing(None), 10, 30)],
        "weights test_error",
        _LOOK,
        bars="",
    )
    far = page(
        "The gradient fades",
        """Now there are sixty steps. To learn from an early one, the gradient must pass back
        through the cell at every step since, and each pass can shrink it.

        Press: Run, and click each row.

        Notice: under Health, the dashed line falls by many powers of ten. That is before training.
        The GRU's gates learn to keep its state, and its gradient then lasts. The RNN has no gates,
        and its error stays near 1.

        Try: under Data, shorten the length until the RNN learns again.""",
        [adding(cell.upper(), summing(cell), 60, 14) for cell in ("rnn", "gru")],
        "test_error",
        {"Health": {"measure": "reach"}, "Curves": {}, "Network": {}},
    )
    return Lesson(title="Memory", pages=(near, far))


def gates() -> Lesson:
    seen = page(
        "A gate opens and shuts",
        """A gate is a sigmoid that multiplies a signal: 1 lets it through, and 0 stops it. A GRU's
        update gate says how much of the old state to keep.

        Press: Run, then point at the maps under Example.

        Notice: the update gate is near 1 at most steps. At the two marked steps it drops in some
        units, and those take the marked value into their state.

        Try: drag the epoch slider back to 0, when the gate knew nothing of the marks.""",
        [adding("GRU", summing("gru", 8), 30, 20)],
        "weights test_error",
        _LOOK,
        bars="",
    )
    whole = summing("lstm")
    forget = next(i for i, label in whole.labels.items() if label == "Forget gate")
    (sigmoid,) = whole.consumers[forget]
    cells = {
        "Starts open": whole,
        "Starts shut": whole.update(forget, op=whole[forget].op.replace(bias=-3)),
        "Muted": whole.mute([Wire(sigmoid, whole.consumers[sigmoid][0])]),
    }
    changed = page(
        "The forget gate",
        """An LSTM multiplies its cell state by the forget gate at every step. Here that gate
        starts open, starts shut, or is muted so that nothing is ever forgotten.

        Press: Run, and click each row.

        Notice: a gate that starts shut stops the gradient too, so that network learns more slowly.
        This task needs no forgetting, so the muted gate does little harm.

        Try: double-click LSTM, and mute the input gate by a click on the dot that follows it.""",
        [adding(name, graph, 40, 10) for name, graph in cells.items()],
        "test_error",
        {"Network": {}, "Curves": {}, "Health": {"measure": "reach"}},
    )
    return Lesson(title="Gates", pages=(seen, changed))


def _answering(body: Layer) -> Graph:
    return graph_of(body.then("dense").then("softmax").then("output"))


def transformer(width: int, blocks: int, heads: int, *, has_positions: bool = True) -> Graph:
    """A network that answers with a token at each step."""
    body = Layer("input").then("token_embedding", size=width)
    body = body.then("positions") if has_positions else body
    body = body.then("transformer", times=blocks, heads=heads, hidden_units=4 * width)
    return _answering(body.then("layer_norm"))


def attention() -> Lesson:
    def reversing(name: str, graph: Graph) -> Setup:
        source = Generated(name="reverse", length=8, rows=1500)
        return setup(name, graph, source, DataSettings(), epochs=8, early_stopping=False, **_HOW)

    loop = _answering(Layer("input").then("token_embedding", size=16).then("gru", units=16))
    looks = page(
        "Each step looks where it must",
        """The task is to write eight digits backward. In attention, each step makes a query and a
        key. A step gathers from the steps whose keys match its query.

        Press: Run, then point at the head's map under Example.

        Notice: the map is a diagonal, in which the first step attends to the last. A loop cannot
        look ahead, so it must guess the first half, and gets no whole row right.

        Try: point at a large weight and a small one, and compare the products of query and key.""",
        [reversing("Attention", transformer(16, 1, 1)), reversing("GRU", loop)],
        "weights test_wrong",
        _LOOK,
        bars="",
    )
    ordered = page(
        "Attention knows no order",
        """Attention treats its steps as a set. The node Positions adds a learned vector to each
        step, which says where it stands.

        Press: Run, and click each row.

        Notice: without positions, equal digits get equal answers, wherever they stand.

        Try: choose the data Sort digits, and see what the head then attends to.""",
        [
            reversing("With positions", transformer(16, 1, 1)),
            reversing("Without", transformer(16, 1, 1, has_positions=False)),
        ],
        "test_wrong",
        _LOOK,
        bars="",
    )
    return Lesson(title="Attention", pages=(looks, ordered))


def embeddings() -> Lesson:
    def spelling(size: int) -> Setup:
        body = Layer("input").then("token_embedding", size=size).then("dense", units=32)
        how = _HOW | {"batch_size": 64, "schedule": "one_cycle", "epochs": 8, "learning_rate": 0.03}
        graph, data = _answering(body.then("tanh")), DataSettings(validation=0.05)
        return setup(f"{size} number{'s' * (size > 1)}", graph, Bundled(name="names"), data, **how)

    placing = page(
        "A place for each letter",
        """A letter is no amount, so it cannot be an input as it is. An embedding is a table that
        gives each letter a few numbers. They start at random, and train like any weights. This
        network guesses the next letter of a name from the last one.

        Press: Run.

        Notice: with two numbers, each letter is a point on a plane. The vowels move away from the
        consonants, although nobody named them: the same letters tend to follow them.

        Try: drag across the curves, back to epoch 0, when the places meant nothing.""",
        [spelling(2), spelling(8)],
        "weights test_error",
        {"Predictions": {"embeddings": True}, "Curves": {}, "Network": {}},
        bars="",
    )
    return Lesson(title="Embeddings", pages=(placing,))


def tiny_gpt() -> Lesson:
    def naming(name: str, graph: Graph) -> Setup:
        how = _HOW | {"batch_size": 64, "schedule": "one_cycle", "epochs": 8}
        return setup(name, graph, Bundled(name="names"), DataSettings(validation=0.05), **how)

    gpt = naming("Tiny GPT", transformer(32, 2, 4))
    writes = page(
        "Guess the next letter",
        """A GPT learns one thing: the probability of the next token, given those before it. To
        write, it draws a token, adds it to the text, and asks again. This one learns first names.

        Press: Run, and watch the samples.

        Notice: noise turns into syllables, and then into names. A network that sees only the
        last letter has a higher error, and its names ramble.

        Try: type a beginning, move the temperature, and find the vowels under Embeddings.""",
        [gpt, naming("Last letter only", _answering(Layer("input")))],
        "weights test_error",
        {"Predictions": {}, "Curves": {}, "Network": {}},
        bars="",
    )
    causal = page(
        "No looking ahead",
        """Each step's answer is the next step's input. So its attention must be causal: a step
        attends only to itself and to earlier ones.

        Press: Run, then point at the letters under Example.

        Notice: every head's map is empty above its diagonal.

        Try: open a text file of your own, and train the default network on it.""",
        [gpt],
        "test_error",
        _LOOK,
        bars="",
    )
    return Lesson(title="A tiny GPT", pages=(writes, causal))
