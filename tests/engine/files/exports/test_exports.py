import ast
import datetime
import runpy

import cv2
import numpy as np
import pandas as pd
import pytest

from talweg.data import (
    CategoryEncoding,
    DataSettings,
    Encoder,
    NumberEncoding,
    TargetEncoding,
    load,
    prepare,
    table_from,
)
from talweg.data.encoding.numbers.encodings import DateEncoding
from talweg.errors import SettingsError
from talweg.files.exports import FORMATS, export_model
from talweg.files.exports.common import value_names
from talweg.network import Plan, losses
from talweg.network.kinds import KINDS, Dense, Dropout, Input, Output, Sigmoid, Softmax
from talweg.network.templates import chain, multilayer
from talweg.runtime.examples import Examples
from talweg.runtime.objective import Differentiator, error_at
from talweg.training import Model
from talweg.training.design import shape_of
from talweg.training.recipes.defaults import default_graph
from talweg.values import THE_INPUT
from tests.support import exports, sequences
from tests.support.designs import (
    PENGUIN_CLASSES,
    PENGUINS,
    dataset_of,
    design_of,
    trained,
)
from tests.support.exports import assert_same, by_talweg, session_of, written
from tests.support.graphs import (
    EVERY_CASE,
    INNER_KINDS,
    Builder,
    graph_around,
    random_graph,
    random_picture_graph,
    random_weights,
)
from tests.support.pictures import bars, bars_dataset

NUMBER, WORD = 'it\'s "big"\\n {0} $top', "class"
AWKWARD = ('"""', "'''", "a\\", "猫 é", "lambda", "x=1; import os #", "NA", "probabilities ")
COLUMNS = (NUMBER, WORD, "encode/Concat", "x", "größe (m²)", "1")


def model_of(graph, encoder, seed=0, dtype=np.float32):
    """Random weights and biases exercise more of a graph than trained ones."""
    plan = Plan(graph, shape_of(encoder))
    return Model(plan, encoder, random_weights(plan, seed).astype(dtype)[None])


def fitted(table, *targets, **settings):
    return prepare(table_from(table), DataSettings(**settings), targets)


def awkward_table(rows=60):
    """Its numbers are eighths, which floats hold exactly."""
    random = np.random.default_rng(0)
    table = {name: (random.integers(-40, 40, rows) / 8).tolist() for name in COLUMNS}
    table[WORD] = [[*AWKWARD, None][i % 9] for i in range(rows)]
    table[NUMBER][::4] = [None] * len(table[NUMBER][::4])
    return table | {
        "three 'kinds'": [AWKWARD[i] for i in random.integers(0, 3, rows)],
        "two": [AWKWARD[i] for i in random.integers(3, 5, rows)],
        "grams": random.normal(4000, 800, rows).tolist(),
        "price\\": random.normal(1e9, 3, rows).tolist(),
    }


TABLE = awkward_table()
CLASSES, NUMBERS = ("three 'kinds'", "two"), ("grams", "price\\")


def awkward_data(*targets, **settings):
    return fitted({name: TABLE[name] for name in (*COLUMNS, *targets)}, *targets, **settings)


@pytest.fixture(scope="module")
def interpreter():
    with exports.bare_interpreter() as process:
        yield process


@pytest.fixture(params=FORMATS)
def to(request, reference):
    if request.param == "torch":
        reference("torch")
    return request.param


@pytest.fixture
def run(to, interpreter, tmp_path):
    def run(model, table):
        path = written(model, to, tmp_path)
        if to == "numpy":
            return exports.by_numpy(interpreter, path, table)
        return (exports.by_onnx if to == "onnx" else exports.by_torch)(path, table)

    return run


@pytest.fixture
def agree(run):
    return lambda model, table=TABLE: assert_same(run(model, table), by_talweg(model, table))


@pytest.fixture
def torch(reference):
    return reference("torch")


def module_of(model, to, folder):
    return runpy.run_path(str(written(model, to, folder)))


def one_input(code, markers=None):
    encoder = Encoder(
        inputs=(code,), targets=(TargetEncoding(column="y"),), missing_markers=markers
    )
    return model_of(multilayer([4], "tanh", classify=False), encoder)


@pytest.mark.parametrize("kind", EVERY_CASE)
def test_every_kind_of_node(agree, kind):
    target = "grams" if kind in INNER_KINDS else "two"  # floats would blur thousands of grams
    agree(model_of(graph_around(kind), awkward_data(target).encoder))


@pytest.mark.parametrize("seed", range(4))
def test_branching_graphs_with_several_outputs_and_targets(agree, seed):
    graph = random_graph(seed, CLASSES, NUMBERS)
    agree(model_of(graph, awkward_data(*CLASSES, *NUMBERS).encoder, seed))


def test_a_gate_and_a_second_input_node(agree):
    build = Builder()
    signal = build.dense(build.input, 3)
    gated = build.add(KINDS["multiply"](), signal, build.add(Sigmoid(), signal))
    build.end(build.add(KINDS["concatenate"](), gated, build.add(Input())))
    agree(model_of(build.graph, awkward_data("grams").encoder, dtype=np.float64))


@pytest.mark.parametrize("target", CLASSES)
@pytest.mark.parametrize("last", ["hinge", "sigmoid", "tanh", "relu", "sign", "step"])
def test_every_way_to_end_in_classes(agree, last, target):
    ending = [Output(loss="hinge")] if last == "hinge" else [KINDS[last](), Output()]
    agree(model_of(chain([Input(), Dense(), *ending]), awkward_data(target).encoder))


@pytest.mark.parametrize("kind", ["sign", "step", "sigmoid", "softmax", "elu", "gaussian", "tanh"])
def test_signals_of_zero_and_far_from_it(agree, kind):
    encoder = Encoder(inputs=(NumberEncoding(column="x"),), targets=(TargetEncoding(column="y"),))
    layer = Dense(units=2, follow_data=False)
    model = model_of(chain([Input(), layer, KINDS[kind](), Dense(), Output()]), encoder)
    model.vector[:4] = 0, 0, 1, -1
    agree(model, {"x": [0, 2**-60, -(2**-60), 800, -800, 2.0**20]})


def test_a_trained_network_on_real_data(agree):
    design = design_of(random_graph(1, PENGUIN_CLASSES), PENGUINS, epochs=3)
    table = dataset_of(design).table
    cells = {
        c.name: c.values.tolist()
        if c.kind == "number"
        else [(*c.labels, None)[i] for i in c.values]
        for c in table.columns
    }
    agree(trained(design).model(), cells)


def test_one_against_the_rest(agree):
    data = awkward_data(CLASSES[0], against_rest=((CLASSES[0], "a\\"),))
    assert data.encoder.targets[0].classes == ("not a\\", "a\\")
    agree(model_of(multilayer([4], "tanh", classify=True), data.encoder))


def test_one_row_alone_and_columns_in_another_order(agree):
    model = model_of(graph_around("tanh"), awkward_data("grams").encoder)
    agree(model, {name: cells[1:2] for name, cells in reversed(TABLE.items())})


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("markers", [None, ("-999.9", "-200", "gone")])
def test_missing_numbers(agree, flag, markers):
    code = NumberEncoding(column="x", center=2, scale=300, fill=7, flags_missing=flag)
    agree(one_input(code, markers), {"x": [1, None, np.nan, np.inf, -np.inf, -200, -999.9, 0]})


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("markers", [None, ("gone", "-1")])
@pytest.mark.parametrize("labels", [("NA", "Red", "a", "A"), ("01", "2", "2.5", "Red")])
def test_unseen_missing_and_respelled_categories(agree, labels, markers, flag):
    words = ["Red", "red", "RED", " Red", "a", "A", "NA", "na", "unseen", "", None, "?", "N/A"]
    words += ["NaN", "null", "gone", "Gone", "-1", "1", "1.0", "01", "2.5", "3"]
    model = one_input(CategoryEncoding(column="c", labels=labels, flags_missing=flag), markers)
    agree(model, {"c": words})
    agree(model, {"c": [1, 2.0, 2.5, np.nan, 7]})


def test_values_near_a_billion_keep_their_differences(agree):
    table = {name: TABLE[name] for name in ("price\\", "x", "grams")}
    agree(model_of(graph_around("tanh"), fitted(table, "grams").encoder), table)


def test_onnx_inputs_are_floats_unless_that_would_blur_them(tmp_path):
    random = np.random.default_rng(0)
    table = {
        "year": random.integers(2011, 2013, 50),
        "density": random.normal(0.9967, 0.002, 50),
        "stamp": random.normal(1e9, 3, 50),
        "tiny": random.normal(0, 1e-50, 50),
        "color": ["red", "blue", "blue", "red", "red"] * 10,
        "y": ["a", "b"] * 25,
    }
    model = model_of(multilayer([], "tanh", classify=True), fitted(table, "y").encoder)
    (note,) = export_model(model, "onnx", tmp_path / "m.onnx")
    session = session_of(tmp_path / "m.onnx")
    assert [(i.name, i.type[7:-1], i.shape) for i in session.get_inputs()] == [
        (name, kind, ["N", 1])
        for name, kind in zip(table, ["float", "float", "double", "double", "string"], strict=False)
    ]
    assert [output.name for output in session.get_outputs()] == [
        "prediction",
        "probabilities",
        "unseen",
    ]
    assert '"stamp", "tiny" as double' in note


def test_an_onnx_input_gives_way_to_an_output_of_its_name(tmp_path):
    model = one_input(NumberEncoding(column="prediction"))
    (note,) = export_model(model, "onnx", tmp_path / "m.onnx")
    assert '"prediction_input"' in note
    found = exports.by_onnx(tmp_path / "m.onnx", {"prediction_input": [1, 2]})
    assert_same(found, by_talweg(model, {"prediction": [1, 2]}))


@pytest.mark.parametrize("shape", [(4, 5), (20,)])
def test_images_and_arrays(agree, shape):
    block = np.random.default_rng(0).integers(0, 256, (30, *shape)).astype(float)
    encoder = fitted({"X": block, "y": np.arange(30) % 3}, "y").encoder
    block[0, 1], block[2, 3] = np.nan, np.inf
    agree(model_of(multilayer([4], "relu", classify=True), encoder), {"X": block.tolist()})


def test_half_a_million_weights(run, to, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (12, 28, 28))
    encoder = fitted({"X": images, "y": np.arange(12) % 3}, "y").encoder
    model = model_of(multilayer([640], "tanh", classify=True), encoder)
    table = {"X": images.tolist()}
    assert_same(run(model, table), by_talweg(model, table))
    (path,) = tmp_path.glob("as_*")
    assert model.plan.size > 500_000
    assert path.stat().st_size < (5 if to == "onnx" else 14) * model.plan.size
    if to != "onnx":
        assert max(map(len, path.read_text("utf-8").splitlines())) <= 100


def dated(notation):
    scaling = {"center": 19700, "scale": 50, "fill": 19650}
    return one_input(DateEncoding(column="d", flags_missing=True, notation=notation, **scaling))


@pytest.mark.parametrize("notation", ["day first", "month first"])
def test_dates_as_people_write_them(tmp_path, notation):
    model = dated(notation)
    cells = [
        *("2024-01-02", "2024/1/2", "2024-02", "2024-01-02T06:30:00Z", "2024-01-02 06:30+02:00"),
        *("01/02/2024", "1.2.24", "01/02/2024 6:30 PM", "1-2-2024 18.00.00", "12:15 am"),
        *("2 Jan 2024", "2nd January, 2024", "Tue, Jan 2, 2024", "02-Feb-24", "March 2024"),
        *("", None, "unknown", "#DIV/0!", pd.NaT, datetime.date(2024, 3, 1)),
        pd.Timestamp("2024-01-02 06:30", tz="Europe/Paris"),
    ]
    stamps = pd.DataFrame({"d": pd.to_datetime(["2024-01-02 06:30", None])})
    predict = module_of(model, "numpy", tmp_path)["predict"]
    for table in ({"d": cells}, stamps, {"d": stamps["d"].to_numpy("datetime64[ns]")}):
        assert_same(predict(table), by_talweg(model, table))


def test_dates_in_every_export(run, to):
    model, texts = dated(""), ["2024-01-02", "2023-11-30 12:00", None]
    found = run(model, {"d": [19724, 19691.5, None] if to == "onnx" else texts})
    assert_same(found, by_talweg(model, {"d": texts}))


@pytest.mark.parametrize(
    ("notation", "cells"),
    [(".", ["1.5", " 2 ", "1,234.5", "1e2", "n/a", "oops"]), (",", ["1,5", "1.234,5", "-2", "?"])],
)
def test_numbers_given_as_text(tmp_path, notation, cells):
    model = one_input(NumberEncoding(column="x", scale=500, fill=70, notation=notation))
    found = module_of(model, "numpy", tmp_path)["predict"]({"x": cells})
    assert_same(found, by_talweg(model, {"x": cells}))


def test_the_python_file_takes_frames_rows_and_arrays(tmp_path):
    model = model_of(graph_around("tanh"), awkward_data("grams").encoder)
    predict, frame = module_of(model, "numpy", tmp_path)["predict"], pd.DataFrame(TABLE)
    wanted, rows = by_talweg(model, frame), frame[list(COLUMNS)].to_numpy()
    shouted = frame.rename(columns={WORD: " CLASS"})
    for table in (frame, frame.convert_dtypes(), shouted, rows, rows.tolist(), pd.DataFrame(rows)):
        assert_same(predict(table), wanted)
    for row in (frame.iloc[0], frame.iloc[0].to_dict(), rows[0]):
        assert_same(predict(row), {"prediction": wanted["prediction"][:1]})


def test_the_python_file_takes_images_in_any_shape(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (9, 2, 3))
    model = model_of(graph_around("tanh"), fitted({"X": images, "y": range(9)}, "y").encoder)
    predict, flat = module_of(model, "numpy", tmp_path)["predict"], images.reshape(9, 6)
    wanted = by_talweg(model, images)
    for table in (images, flat, pd.DataFrame(flat).add_prefix("pixel").assign(y=1)):
        assert_same(predict(table), wanted)
    assert_same(predict(images[0]), {"prediction": wanted["prediction"][:1]})
    with pytest.raises(ValueError, match="6 numbers a row"):
        predict(flat.reshape(6, 9))


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (lambda: one_input(NumberEncoding(column="x")), {"z": [1]}, "lacks the column 'x'"),
        (lambda: one_input(NumberEncoding(column="x")), np.ones((3, 2)), "one value a row"),
        (
            lambda: one_input(NumberEncoding(column="x", span=(1, 2e3))),
            {"x": ["1.234"]},
            "could be",
        ),
        (lambda: dated(""), {"d": ["01/02/2024"]}, "'01/02/2024' could have the day or the month"),
    ],
)
def test_the_python_file_refuses_what_it_cannot_be_sure_of(tmp_path, model, table, message):
    with pytest.raises(ValueError, match=message):
        module_of(model(), "numpy", tmp_path)["predict"](table)


def test_users_text_is_only_data(run, to, tmp_path):
    """Talweg's reader tidies such text away, but a file from elsewhere may hold it."""
    text = "a\n\"\"\"\r'''\\\nraise SystemExit\u2028$forward {h} \u202e"
    encoder = Encoder(
        inputs=(NumberEncoding(column=text), CategoryEncoding(column="c", labels=(text, "b"))),
        targets=(TargetEncoding(column=f"{text}!", classes=(text, "\\")),),
        missing_markers=(text,),
    )
    graph = multilayer([3], "tanh", classify=True).update(2, name=text)
    model = model_of(graph, encoder)
    (answer,) = model.answers(np.array([[1, 2, 0, 1.0]]))
    found = run(model, {text: [2], "c": ["b"]})
    assert list(found["prediction"]) == list(answer.spelled)
    assert found[f"probability_{text}"][0] == pytest.approx(answer.probabilities[0, 0], abs=1e-9)
    if to != "onnx":
        tree = ast.parse((tmp_path / f"as_{to}.py").read_bytes())
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        assert not names & {"SystemExit", "eval", "exec", "pickle"}


def test_a_simple_network_gets_a_short_file(tmp_path):
    code = written(one_input(NumberEncoding(column="x")), "numpy", tmp_path).read_text("utf-8")
    assert "tanh_1 = np.tanh(dense_1)" in code
    assert not any(word in code for word in ("Category", "Classes", "parse_dates", "softmax"))


def test_an_unknown_format_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="onnx, numpy, torch"):
        export_model(dated(""), "keras", tmp_path / "m")


def assert_trains_as_talweg(torch, graph, data, table, folder):
    model = model_of(graph, data.encoder, dtype=np.float64)
    module = module_of(model, "torch", folder)
    network = module["Network"](torch.float64).eval()
    rows = pd.DataFrame(table).iloc[data.train.rows]
    x, targets = (
        module["encode"](rows, torch.float64),
        module["encode_targets"](rows, torch.float64),
    )
    loss = module["loss"](network, x, targets)
    loss.backward()
    examples = Examples.of(model.plan, data, data.train, balanced=False)
    assert loss.item() == pytest.approx(error_at(model.plan, model.vector, examples), rel=1e-5)
    differentiate = Differentiator(model.plan, model.vector, examples, "predicting")
    differentiate(examples.rows)
    for node_id, layer in model.plan.layers.items():
        own = dict(network.get_submodule(value_names(model.plan)[node_id]).named_parameters())
        for each in (each for each in layer.parameters if each.trains):
            name = (
                each.name
                if each.name in own
                else {"weights": "weight", "biases": "bias"}[each.name]
            )
            assert own[name].requires_grad == (not layer.op.frozen)
            if not layer.op.frozen:
                found = own[name].grad.numpy()
                wanted = layer.named(differentiate.gradient)[each.name]
                np.testing.assert_allclose(
                    found if name == each.name else found.T, wanted, 1e-5, 1e-5
                )
    return {type(head.loss) for head in model.plan.heads}


@pytest.mark.parametrize("seed", range(3))
def test_pytorch_has_talwegs_loss_and_gradient(torch, tmp_path, seed):
    graph = random_graph(seed, CLASSES, NUMBERS)
    assert_trains_as_talweg(torch, graph, awkward_data(*CLASSES, *NUMBERS), TABLE, tmp_path)


def test_pytorch_has_every_loss(torch, tmp_path):
    endings = [[Output(loss=name)] for name in ("squared", "absolute", "hinge", "formula")]
    endings += [[Softmax(), Output()], [Sigmoid(), Output()]]
    singled = awkward_data(CLASSES[0], against_rest=((CLASSES[0], "a\\"),))
    seen = set()
    for data in (awkward_data(CLASSES[0]), singled):
        for ending in endings:
            graph = chain([Input(), Dense(), *ending])
            seen |= assert_trains_as_talweg(torch, graph, data, TABLE, tmp_path)
    kinds = (*losses.Loss.__subclasses__(), *losses.CrossEntropy.__subclasses__())
    assert seen == set(kinds) - {losses.CrossEntropy}


def test_pytorch_goes_on_training_with_dropout_and_frozen_layers(torch, tmp_path):
    body = [Dense(units=30, frozen=True), KINDS["tanh"](), Dropout(rate=0.4), Dense()]
    graph = chain([Input(), *body, Softmax(), Output(targets=("species",))])
    model = trained(design_of(graph, PENGUINS, epochs=1)).model()
    module, frame = module_of(model, "torch", tmp_path), penguins()
    torch.manual_seed(0)
    network, x, targets = (
        module["Network"](),
        module["encode"](frame),
        module["encode_targets"](frame),
    )
    assert network.dropout_1.p == 0.4
    assert not torch.equal(network(x), network(x))
    assert_same(module["predict"](frame, network), by_talweg(model, frame))
    assert network.training

    frozen, before = network.dense_1.weight.clone(), module["loss"](network.eval(), x, targets)
    optimizer = torch.optim.SGD(network.train().parameters(), 0.3)
    for _ in range(30):
        optimizer.zero_grad()
        module["loss"](network, x, targets).backward()
        optimizer.step()
    assert module["loss"](network.eval(), x, targets) < before / 2
    assert torch.equal(network.dense_1.weight, frozen)
    with pytest.raises(ValueError, match="'species' must be one of"):
        module["encode_targets"](frame.assign(species="Emperor"))


def penguins():
    table = dataset_of(design_of(source=PENGUINS)).table
    return pd.DataFrame({c.name: [c.cell(row) for row in range(table.rows)] for c in table.columns})


def on_pictures(seed):
    encoder = bars_dataset().encoder
    model = model_of(random_picture_graph(seed, encoder.picture), encoder, seed)
    model.vector[: model.plan.statistics.start] *= 0.3
    return model


@pytest.mark.parametrize("seed", range(4))
def test_branching_graphs_on_color_pictures(run, seed):
    model, table = on_pictures(seed), {"X": bars(5, seed=1)[0].tolist()}
    assert_same(run(model, table), by_talweg(model, table), 1e-4)


def test_an_autoencoder_gives_its_reconstruction(run):
    maps = [KINDS["convolution"](units=2), KINDS["tanh"](), KINDS["convolution"]()]
    model = model_of(chain([Input(), *maps, Output(targets=(THE_INPUT,))]), bars_dataset().encoder)
    table = {"X": bars(3)[0].tolist()}
    wanted = np.column_stack(list(by_talweg(model, table).values()))
    np.testing.assert_allclose(run(model, table)["reconstruction"], wanted, atol=1e-4)


def numbers_only(model, rows, folder):
    """By ONNX Runtime, and by OpenCV."""
    export_model(model, "onnx-numbers", path := folder / "numbers.onnx")
    session, network = session_of(path), cv2.dnn.readNetFromONNX(str(path))
    assert [x.type for x in (*session.get_inputs(), *session.get_outputs())] == [
        "tensor(float)"
    ] * 2
    network.setInput(rows := np.ascontiguousarray(rows, np.float32))
    return session.run(None, {"input": rows})[0], network.forward()


@pytest.mark.parametrize("seed", range(4))
def test_numbers_only_agrees_in_opencv_on_pictures(seed, tmp_path):
    model, x = on_pictures(seed), bars(5, seed=1)[0]
    wanted = np.column_stack(list(by_talweg(model, {"X": x}).values())[1:])
    for found in numbers_only(model, np.moveaxis(x, 3, 1), tmp_path):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("target", ["species", "bill_depth_mm"])
def test_numbers_only_agrees_in_opencv_on_a_table(target, tmp_path):
    dataset = prepare(table := load(PENGUINS), DataSettings(), (target,))
    model = model_of(default_graph(dataset), dataset.encoder)
    model.vector[: model.plan.statistics.start] *= 0.2
    columns = [table.column(code.column) for code in model.encoder.inputs]
    rows = np.column_stack([np.where(c.values < 0, np.nan, c.values) for c in columns])
    wanted = np.column_stack(list(model.predict_table(table).columns().values())[-3:])
    for found in numbers_only(model.repeated(2), rows, tmp_path):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize("name", [*sequences.OF_NUMBERS, "layer_norm", "formula", "softmax"])
def test_networks_on_sequences(agree, name):
    design, dataset = sequences.case(name)
    agree(model_of(design.graph, dataset.encoder), {"X": sequences.waves()["X"].tolist()})


@pytest.mark.parametrize("name", sequences.OF_WORDS)
def test_networks_that_write(name, to, tmp_path):
    design, dataset = sequences.case(name)
    model, texts = model_of(design.graph, dataset.encoder), ["b", "stoon", "plat"]
    wanted = model.predict_table(table_from({"text": texts}, model.encoder)).answers[0]
    if to == "onnx":
        tokens, steps = model.encoder.tokens.tokens, model.plan.steps
        given = [[*map(tokens.index, f"\n{x}"), *[np.nan] * (steps - 1 - len(x))] for x in texts]
        session = session_of(written(model, to, tmp_path))
        (found,) = session.run(["probabilities"], {"text": np.array(given, np.float32)})
    else:
        answer = module_of(model, to, tmp_path)["predict"]({"text": texts})
        assert list(answer["prediction"]) == list(wanted.spelled)
        found = answer["probabilities"]
    for text, ours, theirs in zip(texts, wanted.probabilities, found, strict=True):
        np.testing.assert_allclose(theirs[: len(text) + 1], ours[: len(text) + 1], atol=1e-5)
