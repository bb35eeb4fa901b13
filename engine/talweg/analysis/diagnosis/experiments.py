"""The changes that a teacher would try on a stalled run."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from talweg.analysis.diagnosis import fixes, symptoms
from talweg.analysis.diagnosis.case import Case
from talweg.analysis.diagnosis.finding import Experiment, Fix
from talweg.analysis.diagnosis.symptoms import Symptom
from talweg.network.kinds import Dropout, Kind, Linear
from talweg.network.kinds.activations import LeakyReLU, ReLU, Tanh
from talweg.training.optimizers import OPTIMIZERS
from talweg.wording import counted

KINDS = (
    "repair",
    "time",
    "rate",
    "optimizer",
    "start",
    "regularization",
    "activation",
    "normalization",
    "size",
)
"""The kinds of experiment, from the least drastic. A repair undoes a choice that is plainly bad."""

SAME_NETWORK = KINDS[: KINDS.index("activation")]


def going_on(case: Case) -> Experiment:
    """The experiment that changes nothing, and simply trains longer."""
    why = "it just needs more epochs"
    return Experiment(fixes.train_more(case.snapshot), "time", "going on", "unfinished", why)


def experiments_for(case: Case) -> list[Experiment]:
    """Every single change that applies to the run, from the least drastic."""
    families = _repairs, _rates, _optimizers, _regularization, _activations, _normalization, _sizes
    found = [going_on(case)] if case.snapshot.halt is None else []
    found += [restart(case, 1), *(each for family in families for each in family(case))]
    return sorted(found, key=lambda each: KINDS.index(each.kind))


def restart(case: Case, count: int) -> Experiment:
    """The same design from other starting weights."""
    seed = (case.snapshot.settings.seed + count) % 2**31
    fix = fixes.with_settings(f"Restart from seed {seed}", case.snapshot, seed=seed)
    return Experiment(
        fix, "start", "a start from other weights", "local_minimum", "this is a local minimum"
    )


def combined(first: Experiment, second: Experiment) -> Experiment:
    """Both changes at once, from fresh weights. The more drastic one names the cause."""
    slight, main = sorted((first, second), key=lambda each: KINDS.index(each.kind))
    title = f"{main.fix.title.replace('Go on', 'Restart')}, with {slight.phrase}"
    fix = fixes.both(main.fix, slight.fix, title)
    return main._replace(fix=fix, phrase=f"{main.phrase} and {slight.phrase}")


def afresh(experiment: Experiment) -> Experiment:
    """The same change from the initial weights, in case the present ones are beyond repair."""
    title = experiment.fix.title.replace("Go on", "Restart")
    return experiment._replace(fix=replace(experiment.fix, title=title, start="fresh weights"))


def _repairs(case: Case) -> Iterator[Experiment]:
    run, plan = case.snapshot, case.snapshot.plan

    def repair(fix: Fix, phrase: str, symptom: Symptom) -> Experiment:
        return Experiment(fix, "repair", phrase, *symptom, is_abnormal=True)

    for symptom in symptoms.unscaled_inputs(case, 2, 0.7):
        yield repair(fixes.scale("inputs"), "scaled inputs", symptom)
    for symptom in symptoms.unscaled_targets(case):
        yield repair(fixes.scale("targets"), "a scaled target", symptom)
    for symptom in symptoms.bounded_output(case):
        ops: dict[int, Kind] = {symptom.node or 0: Linear()}
        yield repair(
            fixes.with_ops(f"Make {case.label(*ops)} linear", plan, ops), "a linear output", symptom
        )
    if frozen := {i: x.op.replace(frozen=False) for i, x in plan.layers.items() if x.op.frozen}:
        symptom = Symptom("frozen_layers", f"{case.label(min(frozen))} is frozen", min(frozen))
        yield repair(fixes.with_ops("Unfreeze the layers", plan, frozen), "unfreezing", symptom)
    if ops := fixes.automatic_weights(plan):
        fix = fixes.with_ops("Restart with automatic weights", plan, ops)
        why = "its initial weights were a poor start"
        yield Experiment(
            fix, "repair", "automatic initial weights", "local_minimum", why, next(iter(ops))
        )
    if run.settings.applies("clip_norm") and not run.settings.clip_norm:
        for symptom in symptoms.exploding(case):
            fix = fixes.with_settings("Restart with gradient clipping", run, clip_norm=1)
            yield repair(fix, "gradient clipping", symptom)
    for symptom in symptoms.cut_rate(case):
        fix = fixes.with_settings("Go on at a constant rate", run, schedule="constant")
        yield repair(replace(fix, start="same weights"), "a constant rate", symptom)
    if lowered := [change for change in run.changes if change.old > change.new]:
        worst = max(lowered, key=lambda change: change.old / max(change.new, 1e-12))
        cause = "rate_too_large" if worst.setting == "learning_rate" else "weight_decay"
        name = worst.setting.replace("_", " ")
        why = f"the weights have not recovered from the earlier {name} of {worst.old:g}"
        yield repair(
            Fix("Restart from fresh weights", lambda design: design),
            "a fresh start",
            Symptom(cause, why),
        )


def _usual_rate(case: Case) -> float:
    settings = case.snapshot.settings
    usual = OPTIMIZERS[settings.optimizer].rate_for(case.snapshot.plan.weight_count)
    # That of gradient descent counts on a momentum of 0.9.
    return usual * (1 - settings.momentum) / 0.1 if settings.applies("momentum") else usual


def _is_rate_far_off(case: Case) -> bool:
    return case.has_blown_up or not 1 / 15 <= case.rate / _usual_rate(case) <= 10


def _rates(case: Case) -> Iterator[Experiment]:
    """A larger rate goes on from the weights. Too large a rate has harmed them, so it restarts."""
    run, rate, usual = case.snapshot, case.rate, _usual_rate(case)
    if not run.settings.applies("schedule"):  # the other optimizers find their own rate
        return
    smaller = [usual, usual / 10] if rate > 10 * usual else [rate / 5, rate / 50]
    if case.has_blown_up or rate > 10 * usual:
        rates = smaller
    elif rate < usual / 15:
        rates = [usual, 4 * usual]
    else:
        rates = [max(4 * rate, usual), smaller[0]]
    for wanted in rates:
        new = min(float(f"{wanted:.1g}"), 1e6)
        verb, side = ("Go on", "small") if new > rate else ("Restart", "large")
        fix = fixes.with_settings(f"{verb} at rate {new:g}", run, learning_rate=new)
        yield Experiment(
            replace(fix, start="same weights") if new > rate else fix,
            "rate",
            f"a rate of {new:g}",
            f"rate_too_{side}",
            f"the learning rate, {rate:g}, is too {side}",
            is_abnormal=new < rate or rate < usual / 15,
        )


def _optimizers(case: Case) -> Iterator[Experiment]:
    run, own = case.snapshot, OPTIMIZERS[case.snapshot.settings.optimizer]
    for name in ("adam", "lbfgs"):
        if name != own.name and (name == "adam" or case.model.count == 1):  # L-BFGS has no members
            title = OPTIMIZERS[name].title
            fix = fixes.with_settings(
                f"Go on with {title}", run, optimizer=name, learning_rate=None
            )
            why = f"{own.title} is slow on this part of the error surface"
            experiment = Experiment(
                replace(fix, start="same weights"), "optimizer", title, "optimizer", why
            )
            # Another optimizer also does away with a rate that is far off.
            for rate in islice(_rates(case), int(_is_rate_far_off(case))):
                experiment = experiment._replace(cause=rate.cause, why=rate.why, is_abnormal=True)
            yield afresh(experiment) if case.has_blown_up else experiment


def _regularization(case: Case) -> Iterator[Experiment]:
    run, plan, rows = case.snapshot, case.snapshot.plan, case.snapshot.train_rows
    for name, most in (
        ("weight_decay", rows / 3000),
        ("l1_penalty", rows / 30_000),
        ("decoupled_decay", 0.01),
    ):
        if run.settings.applies(name) and (strength := getattr(run.settings, name)):
            words, less = (
                name.replace("_", " ").replace("l1", "L1"),
                float(f"{min(strength / 30, most):.1g}"),
            )
            fix = fixes.with_settings(f"Restart with {words} {less:g}", run, **{name: less})
            why = f"the {words}, {strength:g}, is too strong"
            yield Experiment(
                fix, "regularization", f"{words} {less:g}", "weight_decay", why, is_abnormal=True
            )
    rates = {node.id: node.op.rate for node in plan.nodes if isinstance(node.op, Dropout)}
    if max(rates.values(), default=0) > 0:
        node = max(rates, key=rates.__getitem__)
        fix = fixes.with_ops("Restart without dropout", plan, dict.fromkeys(rates, Dropout(rate=0)))
        why = f"{case.label(node)} drops too much, {rates[node]:.0%} of its values"
        yield Experiment(fix, "regularization", "no dropout", "dropout", why, node, True)


def _activations(case: Case) -> Iterator[Experiment]:
    plan = case.snapshot.plan
    in_loops = {node.id for loop in plan.loops for node in loop}  # where each has its own job
    hidden = {i: op for i, op in symptoms.hidden_activations(plan).items() if i not in in_loops}
    kinds = {op.kind for op in hidden.values()}
    for new in (LeakyReLU() if "relu" in kinds else ReLU(), Tanh()) if hidden else ():
        if old := [i for i, op in hidden.items() if op.kind != new.kind]:
            fix = fixes.with_ops(f"Use {new.title}", plan, dict.fromkeys(old, new))
            why = f"{hidden[old[0]].title} holds this network back"
            yield Experiment(fix, "activation", new.title, "activation", why, old[0])


def _normalization(case: Case) -> Iterator[Experiment]:
    plan = case.snapshot.plan
    if plan.size == plan.weight_count and not plan.steps and case.snapshot.schedule.batch_size > 1:
        why = "the signals between its layers are badly scaled"
        yield Experiment(
            fixes.add_batch_norm(plan), "normalization", "batch norm", "normalization", why
        )


def _sizes(case: Case) -> Iterator[Experiment]:
    plan = case.snapshot.plan
    if hidden := fixes.hidden_layers(plan):
        node = min(hidden, key=plan.units.__getitem__)
        why = f"{case.label(node)} is too small with {counted(plan.units[node], 'unit')}"
        yield Experiment(fixes.widen(plan), "size", "a wider network", "too_small", why, node)
    node = list(plan.neurons or plan.layers)[-1]
    if len(hidden) < 3 and not plan.layers[node].op.frozen:
        why = "the network is too " + ("shallow" if hidden else "simple")
        phrase = "another layer" if hidden else "a hidden layer"
        yield Experiment(fixes.add_hidden_layer(plan, node), "size", phrase, "too_small", why, node)
