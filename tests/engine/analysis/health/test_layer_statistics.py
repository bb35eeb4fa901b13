import numpy as np
import pytest

from talweg.analysis.health.layer_statistics import HealthWatch
from talweg.network.kinds import KINDS, Dense, Input, Output, Softmax
from talweg.network.templates import chain
from tests.support.designs import dataset_of, design_of, plan_and_examples, trained


def test_every_checkpoints_figures_match_pytorch(reference):
    torch = reference("torch")
    from tests.support.in_torch import error_of, values_of

    wide = Dense(units=12, initial="normal", spread=1.5)
    ops = Input(), wide, KINDS["tanh"](), Dense(units=30), KINDS["relu"](), Dense(), Softmax()
    design = design_of(chain([*ops, Output()]), epochs=6, learning_rate=0.2)
    snapshot, (plan, examples) = trained(design), plan_and_examples(design)
    health = HealthWatch().health(snapshot, dataset_of(design), snapshot.last)
    assert health.epochs.tolist() == list(range(7))
    assert health.series["dead"][5].max() > 0
    for index, point in enumerate(snapshot.path):
        weights = torch.tensor(point.vector.astype(float), requires_grad=True)
        error_of(plan, weights, examples, examples.rows).backward()
        for node, layer in plan.layers.items():
            norm = float(layer.of(weights.grad).norm())
            assert health.series["gradient"][node][index] == pytest.approx(norm, rel=1e-3)
        values = values_of(plan, weights.detach(), torch.tensor(examples.inputs[:, 1:]).double())
        saturated = float((1 - values[3] ** 2 < 0.1).double().mean())
        dead = float((values[5] == 0).all(0).double().mean())
        assert health.series["saturated"][3][index] == pytest.approx(saturated, abs=2e-3)
        assert health.series["dead"][5][index] == pytest.approx(dead)
    signals, s = health.signals[3], values[2].numpy()
    counts = np.histogram(s.clip(*signals.edges[[0, -1]]), signals.edges)[0]
    assert signals.shares == pytest.approx(counts / s.size, abs=2e-3)
    assert signals.curve == pytest.approx(np.tanh(signals.along))
