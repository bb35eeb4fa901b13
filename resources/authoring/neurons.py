"""Lessons on what neurons compute, and on their derivatives."""

from authoring.parts import AS_WRITTEN, PLAIN, network, node, page, setup, table, typed
from talweg.data import Generated, TableFile
from talweg.lessons.schema import Lesson, Setup
from talweg.network import Graph
from talweg.network.kinds import Dense, Output
from talweg.network.layout.tidying import tidy

_NAND = typed((3,), (-2,), (-2,))


def _by_hand(name: str, graph: Graph, source: TableFile | Generated) -> Setup:
    return setup(name, graph, source, AS_WRITTEN, epochs=0)


def _adder() -> Graph:
    """Five NANDs. The middle two share a layer, and the carry's takes the same input twice."""
    middle = typed((3, 3), (-2, 0), (0, -2), (-2, -2))
    graph = network(_NAND, "step", "concatenate", middle, "step", _NAND, "step")
    graph = graph.update(4, inputs=(1, 3)).update(9, op=Output(targets=("sum",)))
    source = 3
    for op in (typed((3,), (-4,)), node("step"), Output(targets=("carry",))):
        graph, source = graph.add(op).connect(source, graph.next_id), graph.next_id
    for node_id, name in {2: "NAND", 5: "2 NANDs", 7: "Sum NAND", 10: "Carry NAND"}.items():
        graph = graph.update(node_id, name=name)
    return tidy(graph)


def _spread(graph: Graph) -> Graph:
    """With room on the wires for a trace's numbers."""
    return graph.move({node.id: (1.6 * node.x, 1.2 * node.y) for node in tidy(graph).nodes})


def perceptron() -> Lesson:
    outing = table(
        "outing",
        "sunny company nearby go; 0 0 0 0; 0 0 1 0; 0 1 0 0; 0 1 1 0;"
        "1 0 0 1; 1 0 1 1; 1 1 0 1; 1 1 1 1",
    )
    both = table("and", "x1 x2 and; -1 -1 -1; -1 1 -1; 1 -1 -1; 1 1 1")
    either = table("or", "x1 x2 or; -1 -1 -1; -1 1 1; 1 -1 1; 1 1 1")
    not_both = table("nand", "x1 x2 nand; 0 0 1; 0 1 1; 1 0 1; 1 1 0")
    sums = table("adder", "a b sum carry; 0 0 0 0; 0 1 1 0; 1 0 1 0; 1 1 0 1")
    weighing = page(
        "Weighing evidence",
        """A perceptron adds up its inputs, each times a weight, and says 1 if the total passes a
        threshold. The bias is that threshold with its sign turned. This one decides on an outing,
        and gives sunshine 6, company 2 and a short way 2.

        Press: Run. Answers has the truth table of all eight cases.

        Notice: at a threshold of 5 only the sun matters, since 2 + 2 falls short. At 3, company
        and a short way together make up for rain.

        Try: type a day of your own under Predict. Then click an edge, and slide its weight until
        no one input can decide alone.""",
        [
            _by_hand(f"Threshold {n}", network(typed((-n,), (6,), (2,), (2,)), "step"), outing)
            for n in (5, 3)
        ],
        "answers",
        {"Neurons": {}, "Answers": {}, "Predict": {}},
        bars="",
    )
    gates = page(
        "AND, OR and NAND",
        """With two inputs, a perceptron draws one straight line. AND and OR work on −1 and +1
        here, and NAND on 0 and 1. In the last row nobody sets the weights: they start at zero,
        and each mistake adds y·x to them.

        Press: Run, then click each row.

        Notice: AND and OR have the same weights. The bias alone slides the line.

        Try: turn AND into OR by changing one number.""",
        [
            _by_hand("AND", network(typed((-1.5,), (1,), (1,)), "sign"), both),
            _by_hand("OR", network(typed((1.5,), (1,), (1,)), "sign"), either),
            _by_hand("NAND", network(_NAND, "step"), not_both),
            setup(
                "AND, learned",
                network(Dense(initial="zeros"), "sign"),
                both,
                AS_WRITTEN,
                optimizer="perceptron",
            ),
        ],
        "answers train_wrong",
        {"Neurons": {}, "Answers": {}, "Predictions": {}},
        bars="",
    )
    adder = page(
        "A one-bit adder",
        """Any logic circuit can be wired from NANDs, so perceptrons can compute whatever a
        circuit can. These five add two bits.

        Press: Run. The answers are the sums, then the carries, for 0+0, 0+1, 1+0 and 1+1.

        Notice: the first NAND feeds both branches.

        Try: under Trace, choose row 4 and press Next to follow 1 + 1 along the wires.""",
        [_by_hand("Adder", _adder(), sums)],
        "answers train_wrong",
        {"Network": {}, "Answers": {}, "Trace": {}},
        bars="",
    )
    return Lesson(title="The perceptron", pages=(weighing, gates, adder))


def xor() -> Lesson:
    corners = Generated(name="xor", rows=200, noise=0)
    one = setup(
        "One perceptron", network(1, "sign"), corners, AS_WRITTEN, optimizer="perceptron", epochs=60
    )
    lines, ands = typed((0, 0), (1, 0), (0, 1)), typed((-1.5, -1.5), (1, -1), (-1, 1))
    built = network(lines, "sign", ands, "sign", typed((1.5,), (1,), (1,)), "sign")
    for node_id, name in {2: "Lines", 4: "ANDs", 6: "OR"}.items():
        built = built.update(node_id, name=name)
    failing = page(
        "One line is not enough",
        """Opposite corners share a class. A perceptron can only draw one line, and keeps the
        best that it has met in its pocket.

        Press: Run, to train it from ten different starts.

        Notice: the best line cuts off one corner, and leaves about a quarter of the points or
        more on the wrong side. More training cannot help.

        Try: slide the weights yourself, and beat it if you can.""",
        [one],
        "train_wrong",
        {"Neurons": {}, "Curves": {}, "Predictions": {}},
        repeats=10,
    )
    building = page(
        "Three layers, built by hand",
        """The first layer draws two lines, h1 and h2. The second finds "h1 and not h2" and "h2
        and not h1". The third takes their OR.

        Press: Run.

        Notice: each neuron's little map. They go from half planes, to single corners, to the
        whole pattern.

        Try: click one of the first layer's two faint edges, whose weights are 0, and slide it.
        The corners tilt.""",
        [_by_hand("Three layers", built, corners), one],
        "weights train_wrong",
        {"Neurons": {}, "Trace": {}, "Predictions": {}},
        bars="",
    )
    return Lesson(title="XOR needs layers", pages=(failing, building))


def smooth() -> Lesson:
    points, start = Generated(name="moons", rows=16), typed((0,), (-0.4,), (0.6,))
    sign, tanh = (
        setup(name, network(start, name.lower()), points, **PLAIN, learning_rate=0.3, epochs=40)
        for name in ("Sign", "tanh")
    )
    plane = {"kind": "weights", "pair": [[2, 1, 0], [2, 2, 0]], "log": False}
    steps = page(
        "Steps have no slope",
        """One neuron, sixteen points, and a bad start. The map shows the error for every value
        of its two weights.

        Press: Run.

        Notice: with Sign the land is flat terraces, with a cliff wherever the line crosses a
        point. The gradient is zero, so descent stays where it began.

        Try: tick 3D, and drag to turn the terraces.""",
        [sign],
        "gradient start_error train_error",
        {"Error surface": plane, "Network": {}, "Predictions": {}},
    )
    slopes = page(
        "tanh rounds them off",
        """tanh is Sign with its corner smoothed. Points near the line now count by degrees.

        Press: Run, then click each row.

        Notice: the terraces have become a slope, and the same start rolls down it. Scroll to zoom
        far out: with large weights tanh acts like Sign, and the terraces return.

        Try: click on the map to start from there.""",
        [tanh, sign],
        "gradient start_error train_error",
        {"Error surface": plane, "Network": {}, "Predictions": {}},
    )
    edge = table("edge", "x y; -3 0; -2 0; -1 0; -0.3 1; 0.3 0; 1 1; 2 1; 3 1")
    numbers = AS_WRITTEN.replace(tasks=(("y", "regress"),))
    neurons = {"Sigmoid, weight 1": (1, "sigmoid"), "Sigmoid, weight 30": (30, "sigmoid")}
    beside = page(
        "Step beside sigmoid",
        """One neuron with one input. Step jumps from 0 to 1, and Sigmoid takes the same way
        gradually. The weight sets how steeply.

        Press: Run, then click each row.

        Notice: with a large weight Sigmoid looks like Step, and loses nearly all its gradient
        too. Only on the gentle curve does a small change of weight move the answers a little.

        Try: click the edge under Neurons, and slide its weight from 1 upward.""",
        [
            setup(name, network(typed((0,), (weight,)), kind), edge, numbers, epochs=0)
            for name, (weight, kind) in (neurons | {"Step": (1, "step")}).items()
        ],
        "gradient train_error",
        {"Predictions": {}, "Neurons": {}},
        bars="",
    )
    return Lesson(title="Why activations are smooth", pages=(steps, slopes, beside))


def backpropagation() -> Lesson:
    numbers = AS_WRITTEN.replace(tasks=(("y", "regress"),))
    product = network(typed((0,), (1,), (1,)), "multiply").add(typed((1,), (0,), (1,)))
    product = product.connect(1, 5).connect(5, 3).update(2, name="a + b").update(5, name="b + 1")
    layers = typed((0.1, 0.2), (0.3, 0.4)), typed((0.2,), (1,), (-3,)), typed((1,), (2,))
    small = network(*(part for layer in layers for part in (layer, "tanh")))
    pairs = table("pairs", "a b y; 2 1 4; 0 2 5; 3 -1 0.5")
    rows = table("rows", "x y; 2 1; -1 0.5; 0.5 0")
    chain_rule = page(
        "The chain rule",
        """This graph computes h = (a + b)(b + 1), at a = 2 and b = 1.

        Press: Next, under Trace, until the end. On the canvas, values go forward in blue, and
        derivatives come back in red. Run gives the results at once.

        Notice: Multiply hands each factor the value of the other. b reaches h by two routes, so
        its derivative is the sum of both.

        Try: type other numbers for x, and work out the derivatives before you step.""",
        [setup("(a + b)(b + 1)", _spread(product), pairs, numbers, epochs=0)],
        "row_output input_gradient",
        {"Network": {}, "Trace": {"of": "0 0"}},
        bars="",
    )
    by_hand = page(
        "Backpropagation by hand",
        """The same rule gives the gradient of the error for every weight. This is Example 7.1 of
        Learning From Data, with x = 2 and y = 1.

        Press: Next. Forward come s and x for each layer; backward, δ and ∂e/∂W.

        Notice: each δ is made from the one after it, so one pass back serves all the weights.
        Nudging each weight gives the same numbers, far more slowly.

        Try: the last step shows how far one update lowers e. Press Apply to take it, and go
        through again.""",
        [setup("Row 1", small, rows, numbers, **PLAIN, learning_rate=0.1, epochs=0)],
        "row_output row_error numerical_gap",
        {"Network": {}, "Trace": {"decimals": "6"}},
        bars="",
    )
    return Lesson(title="Backpropagation", pages=(chain_rule, by_hand))
