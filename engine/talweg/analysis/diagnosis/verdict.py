"""Puts the outcome of the experiments into words. What was measured in the layers says why."""

import math

from talweg.analysis.diagnosis import symptoms
from talweg.analysis.diagnosis.case import Case
from talweg.analysis.diagnosis.finding import Experiment, ExperimentResult, Finding
from talweg.analysis.diagnosis.study import Study
from talweg.analysis.diagnosis.symptoms import Symptom


def findings_of(study: Study, *, is_final: bool) -> tuple[Finding, ...]:
    """The verdict on a stalled run, and after it anything else that the experiments have shown."""
    case, winner = study.case, study.verdict()
    if winner is None:
        return (_unclear(case),) if is_final else ()
    experiment, inborn = winner.experiment, symptoms.inborn_symptoms(case)
    if experiment.kind == "time" and not inborn:
        return (_stopped_too_soon(case, winner),)
    symptom = _reason(case, experiment, inborn)
    if symptom.cause == "too_small":
        if not is_final:
            symptom = symptom._replace(
                words="a larger network helps, but this one is still being tried"
            )
        elif same := study.best_of_same_network():
            words = f"it is hard to train, and reaches only {same.error:.2g} as it is"
            symptom = Symptom("hard_to_train", words, symptom.node)
    sample = f", on {study.sample:,} sample rows" if study.sample else ""
    message = (
        f"{case.opening}: {symptom.words}. With {experiment.phrase}, the error falls to "
        f"{error_text(winner.error)}{sample}."
    ).replace("With going on", "By going on")
    waits = (each for each in study.results if each.experiment.kind == "time" and each.helps)
    if case.snapshot.ending == "patience" and next(waits, winner) is not winner:
        message += " Early stopping also ended a plateau that the run would have left."
    found = [Finding(symptom.cause, message, True, symptom.node, winner.fix)]
    for other in study.results:
        is_of_data = (
            other.experiment.cause.startswith("unscaled")
            and other.experiment.cause != symptom.cause
        )
        if is_of_data and other.experiment.cause not in {each.cause for each in found}:
            found.append(
                Finding(
                    other.experiment.cause,
                    f"Also, {other.experiment.why}.",
                    True,
                    other.experiment.node,
                    other.fix,
                )
            )
    return tuple(found)


def error_text(error: float) -> str:
    """An experiment's error to two digits, without the digits that only rounding decides."""
    return "–" if error == math.inf else "almost 0" if 0 <= error < 1e-4 else f"{error:.2g}"


def _reason(case: Case, experiment: Experiment, inborn: list[Symptom]) -> Symptom:
    """Chooses between what the winning change itself implies and what was measured."""
    own = Symptom(experiment.cause, experiment.why, experiment.node)
    is_too_large = own.cause == "rate_too_large"
    is_excused = experiment.is_abnormal and not own.cause.startswith(("unscaled", "output"))
    if is_too_large and inborn:  # a rate cannot explain a start that was bad already
        is_excused = inborn[0].cause == "vanishing_gradients" and case.has_blown_up
    if inborn and not is_excused:
        return own if own.cause in {each.cause for each in inborn} else inborn[0]
    if experiment.kind == "size" or (experiment.is_abnormal and not is_too_large):
        return own
    later = next(symptoms.later_symptoms(case), None)
    if later and own.cause.startswith("rate"):
        is_harm = later.cause != "nearly_linear"
        return (
            own._replace(
                words=f"{own.words}, and {later.words}", node=later.node if is_harm else None
            )
            if is_harm == is_too_large
            else own
        )
    if later:
        return later
    if (
        experiment.kind == "optimizer"
        and case.plateau is not None
        and symptoms.is_near_saddle(case)
    ):
        return Symptom("saddle", "the weights are near a saddle, where the slope is almost zero")
    return own


def _stopped_too_soon(case: Case, onward: ExperimentResult) -> Finding:
    run, gain = (
        case.snapshot,
        f"Going on lowers the error from {case.kept.train:.2g} to {error_text(onward.error)}.",
    )
    if run.ending == "patience":
        message = f"Early stopping ended the run on a plateau that it would have left. {gain}"
    elif case.plateau is not None:
        message = f"Not finished: the run would leave its plateau. {gain}"
    else:
        message = f"Not finished: the error was still falling at epoch {run.epoch:,}. {gain}"
    return Finding("unfinished", message, run.ending == "patience", fix=onward.fix)


def _unclear(case: Case) -> Finding:
    if case.snapshot.halt == "diverged":
        return Finding("unclear", f"{case.opening}, and the cause is unclear.")
    return Finding(
        "unclear",
        f"The cause is unclear: the error is {case.kept.train:.3g} where a standard network "
        f"reaches {case.yardstick.train:.3g}, but no change that was tried helps.",
    )
