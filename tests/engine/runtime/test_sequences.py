"""Loops and attention: beside PyTorch, beside finite differences, and with padding."""

import numpy as np
import pytest

from talweg.api.layers import Layer, graph_of
from talweg.errors import GraphError
from talweg.network import check
from talweg.runtime.objective import Differentiator, error_at
from talweg.runtime.program import outputs
from talweg.training import Run
from talweg.training.design import shape_of
from tests.support.graphs import SEQUENCE_KINDS, random_weights
from tests.support.sequences import (
    CASES,
    IN_LOOPS,
    OF_NUMBERS,
    case,
    design_for,
    ended,
    numbers,
    plan_and_rows,
    words,
)


def gradient_of(plan, weights, examples):
    differentiate = Differentiator(plan, weights, examples)
    differentiate(examples.rows)
    return differentiate.gradient


def loop_in_torch(torch, kind, layers, x):
    """PyTorch's own module, on Talweg's matrices. Each of those has its biases in the first row."""
    width, units = x.shape[2], 3
    if kind == "gru":
        gates = [layers["Reset gate"], layers["Update gate"]]
        given = [*(m[: 1 + width] for m in gates), layers["Candidate"]]
        kept = [*(torch.cat([0 * m[:1], m[1 + width :]]) for m in gates), layers["Recall"]]
    else:
        names = ("Input gate", "Forget gate", "Candidate", "Output gate")
        gates = [layers[name] for name in (names if kind == "lstm" else ["Dense 1"])]
        given = [m[: 1 + width] for m in gates]
        kept = [torch.cat([0 * m[:1], m[1 + width :]]) for m in gates]
    given, kept = torch.cat(given, 1), torch.cat(kept, 1)
    named = {"weight_ih_l0": given[1:].T, "bias_ih_l0": given[0]}
    named |= {"weight_hh_l0": kept[1:].T, "bias_hh_l0": kept[0]}
    module = getattr(torch.nn, kind.upper())(width, units, batch_first=True).double()
    return torch.func.functional_call(module, named, x)[0]


def transformer_in_torch(torch, layers, x, is_padding, causal):
    maps = layers["Attention"].reshape(4, 5, 4)
    named = {
        "self_attn.in_proj_weight": torch.cat([m[1:].T for m in maps[:3]]),
        "self_attn.in_proj_bias": maps[:3, 0].ravel(),
    }
    linear = {
        "self_attn.out_proj": maps[3],
        "linear1": layers["Dense 1"],
        "linear2": layers["Dense 2"],
    }
    for name, matrix in linear.items():
        named |= {f"{name}.weight": matrix[1:].T, f"{name}.bias": matrix[0]}
    for n in (1, 2):
        named[f"norm{n}.bias"], named[f"norm{n}.weight"] = layers[f"Layer norm {n}"]
    module = torch.nn.TransformerEncoderLayer(4, 2, 5, 0, batch_first=True, norm_first=True)
    is_later = torch.ones(5, 5, dtype=bool).triu(1) if causal else None
    return torch.func.functional_call(module.double(), named, (x, is_later, is_padding))


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm", "transformer", "causal"])
def test_outputs_and_gradients_agree_with_pytorchs_modules(reference, kind):
    torch, is_loop = reference("torch"), kind in ("rnn", "gru", "lstm")
    attending = {"heads": 2, "hidden_units": 5, "causal": kind == "causal"}
    x = Layer("input")
    body = x.then(kind, units=3) if is_loop else x.then("transformer", **attending)
    plan, examples = plan_and_rows(design_for(ended(body)), numbers())
    theirs = torch.tensor(weights := random_weights(plan), requires_grad=True)
    places = {
        plan.graph.labels[i]: layer.of(np.arange(plan.size)) for i, layer in plan.layers.items()
    }
    layers = {name: theirs[torch.tensor(own)] for name, own in places.items()}
    rows = torch.tensor(examples.inputs[examples.rows, 1:]).double()
    x, is_padding = rows[:, :-1].reshape(-1, 5, 4), torch.arange(5) >= rows[:, -1:]
    if is_loop:
        values = loop_in_torch(torch, kind, layers, x)
    else:
        values = transformer_in_torch(torch, layers, x, is_padding, kind == "causal")
    last = layers[plan.graph.labels[plan.heads[0].source]]
    answers = ((values * ~is_padding[..., None]).sum(1) / rows[:, -1:]) @ last[1:] + last[0]
    ours = outputs(plan, weights, examples.inputs[examples.rows])[0]
    np.testing.assert_allclose(ours.T, answers.detach(), rtol=0, atol=1e-9)
    ((answers[:, 0] - torch.tensor(examples.answers[0][0, examples.rows])) ** 2).mean().backward()
    np.testing.assert_allclose(gradient_of(plan, weights, examples), theirs.grad, rtol=0, atol=1e-9)


def test_every_kind_for_sequences_is_in_some_case():
    used = {node.op.kind for name in CASES for node in case(name)[0].graph.nodes}
    assert used >= set(SEQUENCE_KINDS)


@pytest.mark.parametrize(
    "name", [*CASES, *(n for n in IN_LOOPS if n not in ("sign", "step", "dropout"))]
)
def test_the_gradient_agrees_with_finite_differences(name):
    plan, examples = plan_and_rows(*case(name))
    weights, random = random_weights(plan), np.random.default_rng(1)
    gradient, mode = gradient_of(plan, weights, examples), "steady"
    for _ in range(3):
        way = random.normal(size=plan.size) * (np.arange(plan.size) < plan.trainable)
        ends = [error_at(plan, weights + h * way, examples, mode=mode) for h in (1e-6, -1e-6)]
        assert (ends[0] - ends[1]) / 2e-6 == pytest.approx(gradient @ way, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("name", CASES)
def test_a_stack_has_each_members_gradient(name):
    plan, examples = plan_and_rows(*case(name))
    stack = np.stack([random_weights(plan, seed) for seed in range(3)])
    for weights, gradient in zip(stack, gradient_of(plan, stack, examples), strict=True):
        np.testing.assert_allclose(gradient, gradient_of(plan, weights, examples), atol=1e-11)


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_neither_padding_nor_other_rows_change_an_answer(name):
    plan, examples = plan_and_rows(*case(name))
    weights, inputs = random_weights(plan), examples.inputs.copy()
    wanted = outputs(plan, weights, inputs)[0]
    is_padding = np.arange(20) // 4 >= inputs[:, -1:]
    inputs[:, 1:-1][is_padding] = 7
    assert is_padding.any()
    np.testing.assert_allclose(outputs(plan, weights, inputs)[0], wanted, atol=1e-12)
    np.testing.assert_allclose(outputs(plan, weights, inputs[3:4])[0], wanted[:, 3:4], atol=1e-12)


@pytest.mark.parametrize("name", ["writing_loop", "gpt"])
def test_a_network_that_writes_cannot_see_ahead(name):
    design, dataset = case(name)
    model = Run(design, dataset).finish().model()
    row = dataset.train.inputs[dataset.train.inputs[:, -1] >= 4][:1]
    changed = row.copy()
    changed[0, 4] = 1 + changed[0, 4] % 5
    before, after = (model.answers(each)[0].probabilities[0] for each in (row, changed))
    np.testing.assert_array_equal(before[:3], after[:3])
    assert (before[3] != after[3]).any()


def test_attention_that_would_see_the_answer_is_refused():
    body = Layer("input").then("token_embedding", size=4).then("attention", causal=False)
    graph = graph_of(body.then("dense").then("softmax").then("output"))
    with pytest.raises(GraphError, match="Make it causal"):
        design_for(graph).plan(words().encoder)


def test_a_loop_needs_a_state_and_a_state_needs_a_sequence():
    graph = ended(Layer("input").then("concatenate").then("dense", units=2))
    assert "State" in graph.refusal(3, 2)
    looped = ended(Layer("input").then("step_mean").then("rnn"), "linear")
    assert any("sequence" in p.message for p in check(looped, shape_of(numbers().encoder)).problems)


@pytest.mark.parametrize("limit", [0.01, 1000])
def test_clipping_limits_the_length_of_a_step_and_keeps_its_direction(limit):
    plain = {
        "optimizer": "gradient_descent",
        "momentum": 0,
        "batches": "all",
        "learning_rate": 1,
        "epochs": 1,
    }
    steps = []
    for clip in (None, limit):
        run = Run(*case("rnn", **plain, **({"clip_norm": clip} if clip else {}))).finish()
        steps.append(run.last.vector - run.start.vector)
    share = min(1, limit / np.linalg.norm(steps[0]))
    np.testing.assert_allclose(steps[1], share * steps[0], atol=1e-6)
