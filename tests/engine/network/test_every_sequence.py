"""What works for a table works for sequences too."""

import numpy as np
import pytest

from talweg.analysis.diagnosis.diagnoser import diagnose
from talweg.analysis.health.layer_statistics import Monitor
from talweg.analysis.neurons.diagram import neuron_diagram
from talweg.analysis.sequences.flow import sequence_flow
from talweg.analysis.surface.survey import Survey, surfaces
from talweg.analysis.trace.numbers import Trace, TraceRequest
from talweg.analysis.trace.working import page_of
from talweg.files import Project, open_project, save_project
from talweg.network.groups.library import shipped_groups
from talweg.network.groups.unrolling import unrolled_in_time
from talweg.progress import Canceled
from talweg.runtime.objective import error_at
from talweg.training import Run
from tests.support.designs import Interrupter, assert_same_run
from tests.support.sequences import CASES, case

every_case = pytest.mark.parametrize("name", CASES)


@every_case
@pytest.mark.parametrize("members", [1, 2])
def test_it_resumes_exactly_from_a_file_saved_in_mid_epoch(name, members, tmp_path):
    (design, dataset), progress = (
        case(name, members=members, epochs=4, clip_norm=0.5),
        Interrupter(),
    )
    run = Run(design, dataset, progress=progress)
    next(run)
    progress.after(3 - members)
    with pytest.raises(Canceled):
        run.finish()
    save_project(Project(design).with_run(run.snapshot()), tmp_path / "a.talweg")
    saved = open_project(tmp_path / "a.talweg").snapshot
    assert_same_run(Run.resume(saved, dataset).finish(), Run(design, dataset).finish())


@every_case
def test_it_can_be_surveyed_traced_watched_drawn_and_diagnosed(name):
    design, dataset = case(name)
    snapshot = Run(design, dataset).finish()
    plan, survey = snapshot.plan, Survey(snapshot, dataset, kind="path")
    (surface,) = surfaces(survey, [3])
    corner = surface.plane.weights_at(surface.window[0][0], surface.window[1][0])
    true = error_at(plan, corner, survey.examples("train"), mode="steady")
    assert surface.errors["train"][0, 0] == pytest.approx(true, rel=1e-3)
    trace = Trace(snapshot.model(), dataset, TraceRequest(step=0))
    assert all(page_of(trace, n, 0.1).lines for n in range(page_of(trace, 0, 0.1).count))
    for node_id, layer in list(plan.layers.items())[:2]:
        found = trace.numerical(node_id, *layer.shape)
        np.testing.assert_allclose(found, layer.of(trace.gradient), atol=1e-6)
    assert Monitor(snapshot, dataset).at(snapshot.last).gradient.keys() == plan.layers.keys()
    assert neuron_diagram(snapshot.model(), dataset).stacks
    assert diagnose(snapshot, dataset)
    flow = sequence_flow(snapshot.model(), row := dataset.train.inputs[1])
    assert {shown.values.shape[1] for shown in flow.maps} == {len(flow.steps)} == {row[-1]}
    for head in flow.heads:
        np.testing.assert_allclose(head.weights.sum(1), 1, atol=1e-5)
        scores = np.exp([head.match(len(flow.steps) - 1, key)[1] for key in range(len(flow.steps))])
        np.testing.assert_allclose(head.weights[-1], scores / scores.sum(), atol=1e-5)


@pytest.mark.parametrize("name", ["rnn", "gru", "lstm"])
def test_a_loop_unrolled_has_no_feedback_and_one_set_of_weights(name):
    cell = shipped_groups()[name]
    (group,) = cell.children(None)
    drawn = unrolled_in_time(cell, group, (800, 300)).graph
    layers = [node for node in drawn.nodes if node.op.kind == "dense"]
    assert group in cell.loop_groups
    assert not any(node.inputs for node in drawn.nodes if node.op.is_delay)
    assert len(layers) == 3 * len({node.tie for node in layers})
    assert set(drawn.inlets(group)) <= drawn.upstream(drawn.outlets(group)[-1:])
