"""What every registered kind must pass. Its gradient and its exports are checked beside theirs."""

import math
from typing import Literal

import numpy as np
import pytest

from talweg.analysis.diagnosis.diagnoser import diagnose
from talweg.analysis.health.layer_statistics import Monitor
from talweg.analysis.neurons.diagram import neuron_diagram
from talweg.analysis.surface.survey import Survey, surfaces
from talweg.analysis.trace.numbers import Trace, TraceRequest
from talweg.analysis.trace.working import page_of
from talweg.compute.tape import Tape
from talweg.errors import GraphError, SettingsError
from talweg.files import Project, open_project, save_project
from talweg.network.axes import ListShape
from talweg.network.kinds import KINDS, Dense, Input, Kind, Output, Softmax
from talweg.network.kinds.pictures import MaxPool
from talweg.network.plan import Plan
from talweg.network.templates import chain
from talweg.progress import Canceled
from talweg.runtime.objective import Differentiator, error_at
from talweg.runtime.program import outputs
from talweg.training import Run
from tests.support.designs import (
    SINE,
    Interrupter,
    assert_same_run,
    dataset_of,
    design_of,
    plan_and_examples,
    run_of,
    trained,
)
from tests.support.graphs import EVERY_CASE, graph_around, random_weights

every_kind = pytest.mark.parametrize("name", EVERY_CASE)


def around(name):
    return design_of(graph_around(name), SINE, epochs=4)


@every_kind
def test_it_resumes_exactly_from_a_file_saved_in_mid_epoch(name, tmp_path):
    design, progress = around(name), Interrupter()
    run = run_of(design, progress=progress)
    next(run)
    progress.after(3)
    with pytest.raises(Canceled):
        run.finish()
    save_project(Project(design).with_run(run.snapshot()), tmp_path / "a.talweg")
    saved = open_project(tmp_path / "a.talweg").snapshot
    assert_same_run(Run.resume(saved, run.dataset).finish(), trained(design))


@every_kind
def test_a_row_is_predicted_the_same_alone_as_among_others(name):
    plan, examples = plan_and_examples(around(name))
    weights, inputs = random_weights(plan), examples.inputs
    alone, together = (outputs(plan, weights, rows)[0][:, 0] for rows in (inputs[:1], inputs))
    np.testing.assert_allclose(alone, together, atol=1e-12)


@every_kind
def test_a_stack_of_networks_has_each_members_gradient(name):
    plan, examples = plan_and_examples(around(name))
    stack = np.stack([random_weights(plan, seed) for seed in range(3)])
    together = Differentiator(plan, stack, examples)
    together(examples.rows)
    for weights, gradient in zip(stack, together.gradient, strict=True):
        alone = Differentiator(plan, weights, examples)
        alone(examples.rows)
        np.testing.assert_allclose(gradient, alone.gradient, atol=1e-12)


@every_kind
@pytest.mark.parametrize("kind", ["path", "random", "weights"])
def test_its_surface_shows_true_errors(name, kind):
    design = around(name)
    snapshot, dataset = trained(design), dataset_of(design)
    survey = Survey(snapshot, dataset, kind=kind)
    (surface,) = surfaces(survey, [3])
    for row, column in [(0, 0), (2, 2)]:
        weights = surface.plane.weights_at(
            surface.window[0][column // 2], surface.window[1][row // 2]
        )
        true = error_at(snapshot.plan, weights, survey.examples("train"), mode="steady")
        assert surface.errors["train"][row, column] == pytest.approx(true, rel=1e-3)


@every_kind
def test_it_can_be_traced_watched_drawn_and_diagnosed(name):
    design = around(name)
    snapshot, dataset = trained(design), dataset_of(design)
    plan, trace = snapshot.plan, Trace(snapshot.model(), dataset, TraceRequest())
    pages = [page_of(trace, number, 0.1) for number in range(page_of(trace, 0, 0.1).count)]
    assert all(page.lines for page in pages)
    for node_id, layer in plan.layers.items():
        found = trace.numerical(node_id, *layer.shape)
        np.testing.assert_allclose(found, layer.of(trace.gradient), atol=1e-6)
    gradients = Monitor(snapshot, dataset).at(snapshot.last).gradient
    assert gradients.keys() == plan.layers.keys()
    assert all(map(math.isfinite, gradients.values()))
    drawn = {i for stack in neuron_diagram(snapshot.model(), dataset).stacks for i in stack.nodes}
    assert drawn == plan.graph.live - plan.graph.outputs.keys()
    assert diagnose(snapshot, dataset)


def test_the_trace_quotes_a_kind_that_it_does_not_know(monkeypatch):
    monkeypatch.setattr(Kind, "registry", {})

    class Fold(Kind):
        """Sums the rows of a square."""

        kind: Literal["fold"] = "fold"
        title, formula, keeps_width = "Fold", "x = row sums", False

        def shape(self, inputs):
            return ListShape(math.isqrt(inputs[0].units))

        def forward(self, tape, ports):
            side = math.isqrt(ports.shapes[0][0])
            tape.copy(np.zeros(()), out=ports.output)
            for column in ports.inputs[0].reshape(side, side, -1):
                tape(np.add, ports.output, column, out=ports.output)

    design = design_of(chain([Input(), Dense(units=9), Fold(), Dense(), Output()]), SINE, epochs=0)
    snapshot = trained(design)
    assert (snapshot.plan.shapes[3], snapshot.plan.layers[4].shape) == ((3,), (4, 1))
    trace = Trace(snapshot.model(), dataset_of(design), TraceRequest())
    first, second = page_of(trace, 2, 0.1).lines
    assert ("Fold(" in first, second) == (True, ("x = row sums",))
    pooled = chain([Input(), Dense(units=9), Fold(), MaxPool(), Dense(), Output()])
    with pytest.raises(GraphError, match="needs a picture"):
        Plan(pooled, snapshot.plan.shape)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-13)])
def test_gelu_is_exact_to_the_precision_in_use(dtype, tolerance):
    s = np.r_[np.linspace(-12, 12, 4001), -1e20, 1e20].astype(dtype)
    tape, x = Tape(dtype), np.empty_like(s)
    KINDS["gelu"]().apply(tape, s, x)
    with np.errstate(over="ignore"):
        tape.play()
    exact = [v * math.erfc(-v / 2**0.5) / 2 for v in s.tolist()]
    np.testing.assert_allclose(x, exact, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", ["silu", "gelu"])
def test_smooth_units_can_die_and_do_not_count_as_saturated(name):
    layer = Dense(units=4, initial="typed", typed=((-30, -30, -30, 0), (1, 1, 1, 1)))
    design = design_of(chain([Input(), layer, KINDS[name](), Dense(), Output()]), SINE, epochs=0)
    found = Monitor(snapshot := trained(design), dataset_of(design)).at(snapshot.last)
    assert (found.dead, found.saturated) == ({3: 0.75}, {})


def deep(*between):
    body = [Dense(units=12), *between, KINDS["sigmoid"]()] * 8
    return design_of(chain([Input(), *body, Dense(), Softmax(), Output()]), epochs=40)


def test_batch_norm_cures_a_vanishing_gradient_and_health_shows_it():
    plain, normalized = deep(), deep(KINDS["batch_norm"]())
    ratios, errors = [], []
    for design in (plain, normalized):
        snapshot = trained(design)
        found = Monitor(snapshot, dataset_of(design)).at(snapshot.checkpoints[0]).sensitivity
        ratios.append(min(found.values()) / max(found.values()))
        errors.append(snapshot.history["validation_loss"].min())
    assert 100 * ratios[0] < ratios[1]
    assert errors[1] < 0.7 * errors[0]


def test_running_statistics_follow_the_weights_and_stay_when_frozen():
    design = around("batch_norm")
    first = trained(design)
    frozen = design.replace(graph=design.graph.update(3, op=KINDS["batch_norm"](frozen=True)))
    second = Run.branching(frozen, dataset_of(design), first.model(first.last)).finish()
    before, after = (each.plan.layers[3].named(each.last.vector) for each in (first, second))
    assert before["running_mean"].any()
    np.testing.assert_equal(after, before)


def test_batch_norm_takes_single_rows_and_is_refused_by_a_line_search():
    design = around("batch_norm")
    by_rows = trained(design.replace(training=design.training.replace(batches="one")))
    assert by_rows.history["train_loss"][-1] < by_rows.history["train_loss"][0]
    with pytest.raises(SettingsError, match="Batch norm changes its running averages"):
        trained(design.replace(training=design.training.replace(optimizer="lbfgs")))
