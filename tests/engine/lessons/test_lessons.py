"""Each lesson's claims. Where chance plays a part, they hold for every seed tried."""

import re
from functools import cache
from itertools import pairwise
from statistics import fmean

import numpy as np
import pytest

from authoring.networks import projects
from talweg.analysis.images import as_images
from talweg.analysis.sequences.flow import sequence_flow
from talweg.data import Bundled, load
from talweg.files import open_project
from talweg.lessons.runner import data_note, run_page
from talweg_app.shipped import COURSE, lessons, thumbnail_of
from tests.support.designs import dataset_of

seeds = pytest.mark.parametrize("seed", range(2))


@cache
def opened(name):
    return open_project(lessons()[name])


def outcomes(name, page=0, seed=0):
    project = opened(name)
    return list(run_page(project.lesson.pages[page], project.table_of, seed=seed))


def figures(name, page=0, seed=0):
    return [outcome.figures for outcome in outcomes(name, page, seed)]


def test_the_shipped_files_are_what_the_script_writes():
    for path, project in projects().items():
        assert open_project(path) == project
    assert sorted(name for part in COURSE for name in part.names) == sorted(lessons())
    numbered = list(lessons())  # scripts call them by these numbers
    assert [numbered[n - 1] for n in (1, 7, 17)] == ["perceptron", "plateaus", "autoencoder"]
    assert all(thumbnail_of(p, dark=d).exists() for p in lessons().values() for d in (True, False))


def test_every_page_says_what_to_press_notice_and_try():
    for name in set(lessons()) - {part.homework for part in COURSE}:
        for page in opened(name).lesson.pages:
            assert all(f"\n\n{word}: " in page.text for word in ("Press", "Notice", "Try"))


def test_a_panel_that_a_page_names_is_on_that_page():
    panels = "Neurons|Network|Health|Trace|Example|Curves|Predictions|Predict|Answers"
    for page in (page for name in lessons() for page in opened(name).lesson.pages):
        named = re.findall(rf"[Uu]nder ({panels})\b", page.text)
        named += ["Palette"] * ("palette" in page.text)
        assert set(named) <= set(page.view["front"]), page.title


def test_perceptrons_weigh_evidence_and_make_gates_and_an_adder():
    answers = [each["answers"] for page in range(3) for each in figures("perceptron", page)]
    assert answers == [
        *("0 0 0 0 1 1 1 1", "0 0 0 1 1 1 1 1"),
        *("-1 -1 -1 1", "-1 1 1 1", "1 1 1 0", "-1 -1 -1 1"),
        "0 1 1 0 / 0 0 0 1",
    ]


@seeds
def test_xor_needs_layers(seed):
    three, one = figures("xor", 1, seed)
    assert three["train_wrong"] == 0
    assert 0.2 < one["train_wrong"] < 0.4


@seeds
def test_sign_gives_no_gradient_and_tanh_does(seed):
    tanh, sign = figures("smooth", 1, seed)
    assert (sign["gradient"], sign["train_error"]) == (0, sign["start_error"])
    assert tanh["train_error"] < tanh["start_error"] / 3


def test_the_worked_derivatives():
    (product,), (row,) = figures("backpropagation"), figures("backpropagation", 1)
    assert product == {"row_output": 6, "input_gradient": (2, 5)}
    assert row["row_output"] == pytest.approx(-0.665761, abs=1e-6)
    assert row["numerical_gap"] < 1e-8


@seeds
def test_one_rate_crawls_one_settles_and_one_climbs(seed):
    right, small, large = (
        each["train_error"] / each["start_error"] for each in figures("learning-rate", 0, seed)
    )
    assert right < 0.1 < 0.6 < small < 1 < large


@seeds
def test_smaller_batches_get_further_and_are_noisier(seed):
    mini, whole, one = figures("batches", 0, seed)
    assert (whole["steps"], mini["steps"], one["steps"]) == (100, 2000, 20_000)
    assert max(one["train_error"], mini["train_error"]) < whole["train_error"] / 2
    assert whole["rises"] == 0 < one["rises"]


@seeds
@pytest.mark.parametrize(
    ("page", "cause"), [(0, "saturation"), (1, "symmetric weights"), (2, "unscaled inputs")]
)
def test_each_plateau_has_its_cause_and_its_cure(page, cause, seed):
    stuck, cured = figures("plateaus", page, seed)
    assert (stuck["diagnosis"], cured["diagnosis"]) == (cause, "no fault")
    assert stuck["train_error"] > 5 * cured["train_error"]


@seeds
def test_restarts_scatter_but_the_svm_has_one_valley(seed):
    hidden, svm = outcomes("minima", 0, seed)
    assert hidden.figures["greatest_error"] > 1.2 * hidden.figures["least_error"]
    assert np.ptp([run.kept.vector for run in svm.runs], axis=0).max() < 0.02


@pytest.fixture(params=["offline", "published"])
def either_digits(request, monkeypatch):
    if request.param == "published":
        monkeypatch.setenv("TALWEG_DATA", str(request.getfixturevalue("real_data")))
    return request.param


@pytest.mark.parametrize(
    ("either_digits", "seed"), [("published", 0), ("offline", 1)], indirect=["either_digits"]
)
def test_plain_descent_comes_last(either_digits, seed):
    plain, *middle, conjugate = (each["train_error"] for each in figures("race", 0, seed))
    assert conjugate < min(middle) and max(middle) < plain
    plain, *newer = (each["train_error"] for each in figures("race", 1, seed))
    assert max(newer) < plain


@seeds
def test_more_units_fit_better_and_depth_learns_sooner(seed):
    errors = [each["train_error"] for each in figures("hidden-units", 0, seed)]
    assert all(after < before for before, after in pairwise(errors))
    assert errors[-1] < 0.01
    deep, wide = figures("hidden-units", 1, seed)
    assert deep["weights"] == wide["weights"]
    assert deep["train_error"] < wide["train_error"] / 10


@pytest.mark.parametrize("either_digits", ["published"], indirect=True)
def test_both_cures_beat_nothing_over_several_splits(either_digits):
    project = opened("overfitting")
    page = project.lesson.pages[0].replace(repeats=4)
    nothing, *cures = (outcome.figures for outcome in run_page(page, project.table_of))
    for cure in cures:
        assert nothing["train_wrong"] < cure["train_wrong"]
        assert nothing["test_wrong"] > cure["test_wrong"]


def test_a_page_says_when_other_digits_stand_in(either_digits):
    note = data_note(opened("overfitting").lesson.pages[0])
    assert ("is not downloaded" in note) == (either_digits == "offline")


@seeds
def test_softmax_sums_to_one_and_cross_entropy_learns_faster(seed):
    sigmoid, softmax = figures("many-classes", 0, seed)
    assert softmax["output_sums"] == pytest.approx((1, 1))
    assert sigmoid["output_sums"][0] < 0.8 < 1.2 < sigmoid["output_sums"][1]
    assert abs(sigmoid["train_wrong"] - softmax["train_wrong"]) < 0.03
    entropy, squared = figures("many-classes", 1, seed)
    assert squared["train_wrong"] > 3 * entropy["train_wrong"]


@seeds
def test_one_layer_learns_templates_and_hidden_units_learn_parts(seed):
    pixels, digits = (column.values for column in load(Bundled(name="digits-28")).columns)
    typical = np.array([pixels[digits == digit].mean(0) - pixels.mean(0) for digit in range(10)])
    likeness = []
    for page in range(2):
        (outcome,) = outcomes("digits", page, seed)
        assert outcome.figures["test_wrong"] < 0.15
        run = outcome.runs[0]
        units = run.plan.layers[2 + page].of(run.kept.vector)[1:].T
        likeness.append(np.corrcoef(typical, units[units.any(1)])[:10, 10:])
        if page == 0:
            assert as_images(units, (1, 28, 28))[0, 13:16, 13:16].max() < 0
    assert likeness[0].argmax(0).tolist() == list(range(10))
    assert fmean(likeness[1].max(0)) < fmean(likeness[0].max(0)) - 0.1


def test_a_steep_sigmoid_loses_its_gradient_as_a_step_does():
    gentle, steep, step = (each["gradient"] for each in figures("smooth", 2))
    assert gentle > 100 * steep > step == 0


@seeds
def test_gradients_vanish_unless_weights_suit_the_fan_in(seed):
    sigmoid, small, sized = figures("plateaus", 3, seed)
    assert sigmoid["diagnosis"] == small["diagnosis"] == "vanishing gradients"
    assert sized["train_error"] < 0.5 * min(sigmoid["train_error"], small["train_error"])


def test_two_starts_end_in_two_valleys():
    left, right = (each.runs[0] for each in outcomes("minima", 1))
    centers = [-run.last.vector[0] / run.last.vector[1] for run in (left, right)]
    assert centers == pytest.approx([-1.4, 1], abs=0.15)
    assert left.history["train_loss"][-1] > 3 * right.history["train_loss"][-1]


@seeds
def test_the_validation_error_climbs_and_more_rows_close_the_gap(seed):
    many, _, few = outcomes("overfitting", 2, seed)
    curve = few.runs[0].history["validation_loss"]
    assert curve[-1] > 1.5 * curve.min()
    gaps = [each.figures["test_error"] - each.figures["train_error"] for each in (many, few)]
    assert gaps[0] < gaps[1] / 2


@pytest.mark.parametrize("seed", range(2))
def test_enough_units_keep_up_with_a_kernel_svm(seed):
    enough, few = figures("minima", 2, seed)
    assert abs(enough["test_wrong"] - enough["svm_wrong"]) < 0.03
    assert few["test_wrong"] > few["svm_wrong"] + 0.05


@pytest.mark.parametrize("seed", range(2))
def test_members_together_do_better_than_one(seed):
    ten = figures("ensembles", 0, seed)[0]
    assert ten["test_error"] < 0.9 * ten["members_error"]
    (folds,) = figures("ensembles", 1, seed)
    assert folds["test_wrong"] < folds["members_wrong"]


def test_the_typed_filters_find_their_edges():
    run = outcomes("convolution")[0].runs[0]
    box = np.zeros((28, 28))
    box[2:6, 2:6] = 1
    maps = run.model().outputs(np.r_[1, box.ravel()][None], nodes=[2])[0].reshape(4, 28, 28)
    assert [maps[0, 6, 3], maps[1, 1, 3], maps[2, 3, 6], maps[3, 3, 1]] == [3] * 4


@pytest.mark.parametrize("seed", range(2))
def test_convolution_and_shifts_cope_with_moved_digits(seed):
    seeing, dense = figures("shifted-digits", 0, seed)
    assert seeing["weights"] < dense["weights"] / 3
    assert max(seeing["test_wrong"], dense["train_wrong"]) < dense["test_wrong"] / 5
    shifted, plain = figures("shifted-digits", 1, seed)
    assert (
        plain["train_wrong"] < shifted["train_wrong"]
        and shifted["test_wrong"] < plain["test_wrong"]
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_narrower_or_a_linear_autoencoder_keeps_less(seed):
    errors = [each["test_error"] for page in (0, 1) for each in figures("autoencoder", page, seed)]
    assert errors[0] < errors[1] < errors[2] == errors[3] < errors[4]


@pytest.mark.parametrize("seed", range(2))
def test_a_loop_remembers_and_a_gru_remembers_longer(seed):
    rnn, plain, long_rnn, gru = (
        x["test_error"] for p in (0, 1) for x in figures("memory", p, seed)
    )
    assert max(rnn, gru) < 0.1
    assert min(plain, long_rnn) > 0.7


def test_the_update_gate_drops_at_the_marks_and_a_shut_forget_gate_slows_learning():
    run = outcomes("gates")[0].runs[0]
    row = dataset_of(run.design).train.inputs[0]
    maps = {shown.title: shown.values for shown in sequence_flow(run.model(), row).maps}
    gate, is_marked = maps["Update gate"], maps["Input"][1] > 0.5
    assert np.median(gate[:, ~is_marked]) > 0.7
    assert (gate[:, ~is_marked].mean(1) - gate[:, is_marked].mean(1)).max() > 0.5
    opened_, shut, muted = (each["test_error"] for each in figures("gates", 1))
    assert 2 * max(opened_, muted) < shut


@seeds
def test_reversing_takes_attention_and_positions(seed):
    wrong = [each["test_wrong"] for page in (0, 1) for each in figures("attention", page, seed)]
    assert max(wrong[::2]) < 0.05 < 0.9 < min(wrong[1::2])


def test_a_gpt_guesses_better_than_the_last_letter_alone():
    gpt, last_letter = figures("tiny-gpt")
    assert gpt["test_error"] < last_letter["test_error"] - 0.3


def test_momentum_and_adam_get_along_the_valley_sooner():
    for page in (0, 1):
        quick, plain = (each.runs[0] for each in outcomes("momentum", page))
        along = [next(p.epoch for p in run.path if p.vector[1] > 0.3) for run in (quick, plain)]
        assert along[0] < 0.8 * along[1]
        assert quick.history["train_loss"][-1] < plain.history["train_loss"][-1]


@seeds
def test_a_schedule_settles_where_no_fixed_rate_does(seed):
    cosine, *fixed = (each.runs[0].history["train_loss"] for each in outcomes("schedules", 0, seed))
    assert all(cosine[-5:].mean() < curve[-5:].mean() for curve in fixed)


@seeds
def test_dropout_fits_its_rows_worse_and_new_rows_better(seed):
    dropping, plain = figures("dropout", 0, seed)
    assert dropping["train_error"] > plain["train_error"]
    assert dropping["test_error"] < plain["test_error"] / 2


@seeds
def test_l1_takes_weights_to_zero_and_l2_does_not(seed):
    l1, l2, plain = (each["zero_weights"] for each in figures("l1-and-l2", 0, seed))
    assert l1 >= 3 and l2 == plain == 0


@seeds
@pytest.mark.parametrize(
    ("name", "page"), [("normalization", 0), ("normalization", 1), ("residual", 0)]
)
def test_normalization_and_skips_let_a_network_learn(name, page, seed):
    helped, stuck = (each["train_wrong"] for each in figures(name, page, seed))
    assert helped < 0.1 < 0.25 < stuck


def test_the_winner_on_few_rows_looks_better_than_it_is():
    gaps = [
        few["winners_test_wrong"] - few["least_validation_wrong"]
        for few, _ in (figures("test-set", 0, seed) for seed in range(2))
    ]
    assert fmean(gaps) > 0.05
