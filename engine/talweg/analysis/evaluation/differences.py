"""What sets some runs apart from each other, in a few words."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from talweg.data import Generated
from talweg.data.encoding.encoder import Encoder
from talweg.network.plan import Plan
from talweg.training import Snapshot
from talweg.training.comparability import share_measure, share_rows
from talweg.training.design import Design
from talweg.training.settings import TrainingSettings
from talweg.values import Value
from talweg.wording import counted

SYMBOLS = {"learning_rate": "η", "weight_decay": "λ"}
_FEW, _MOST_SIZES = 2, 9


def differences(runs: Sequence[Snapshot]) -> list[str]:
    """A label for each run, of the settings that vary. If many vary, only of its unusual ones."""
    described = [_facets(run.design, run.plan) for run in runs]
    counts = Counter(facet for facets in described for facet in facets.items())
    totals = Counter(name for facets in described for name in facets)
    varying = {name for (name, _), count in counts.items() if count < totals[name]}

    def stands_out(name: str, words: str) -> bool:
        return name in varying and (len(varying) <= _FEW or counts[name, words] <= totals[name] / 2)

    usual = "the usual settings" if varying else ""
    return [
        ", ".join(w for name, w in facets.items() if stands_out(name, w))
        or usual
        or facets["network"]
        for facets in described
    ]


def unlike(run: Snapshot, other: Snapshot, measure: str = "loss") -> str:
    """Why a run's errors, or its scores, cannot be set beside another's. Empty if they can."""
    if not share_rows(run, other):
        return "other rows"
    return "other measure" if measure == "loss" and not share_measure(run, other) else ""


def unlike_in_curves(run: Snapshot, other: Snapshot, measure: str) -> str:
    """As `unlike`, but runs on more or fewer rows of the same data may be drawn together."""
    own, theirs = (each.design.data_key for each in (run, other))
    resized = own.settings.replace(learning_rows=theirs.settings.learning_rows)
    if own == theirs or own._replace(settings=resized) != theirs:
        return unlike(run, other, measure)
    losses = ([head.loss.name for head in each.plan.heads] for each in (run, other))
    is_classes = all(head.classes for head in run.plan.heads)  # amounts are scaled by their rows
    is_alike = measure != "loss" or (is_classes and next(losses) == next(losses))
    return "" if is_alike else "other measure"


def differences_between(before: Design, after: Design, encoder: Encoder) -> str:
    """In words, what a design has that an earlier one on the same data did not."""
    old, new = (_facets(design, design.plan(encoder)) for design in (before, after))
    is_rebuilt = old["network"] != new["network"]  # then the new nodes' settings would be noise
    changed = (name for name in new if new[name] != old.get(name))
    return ", ".join(new[name] for name in changed if name in old or not is_rebuilt)


def beyond_plain(settings: TrainingSettings, leaving_out: Collection[str] = ()) -> str:
    """In words, each training setting that differs from plain training."""
    words = _fields(settings, "", {})
    return ", ".join(words[name] for name in settings.unusual if name not in leaving_out)


def _facets(design: Design, plan: Plan) -> dict[str, str]:
    sizes = [str(n) for n in (plan.shape.inputs, *(plan.units[i] for i in plan.neurons))]
    if len(sizes) > _MOST_SIZES:
        sizes = [*sizes[:3], "…", f"{sizes[-1]} ({len(sizes) - 1} layers)"]
    inner = (n.op for n in plan.nodes if not n.op.is_basic)
    titles = sorted(dict.fromkeys(inner), key=lambda op: not op.is_activation)
    facets = {
        "data": design.source.title,
        "targets": " and ".join(plan.targets),
        "network": " ".join(["-".join(sizes), *dict.fromkeys(op.title for op in titles)]),
    }
    if plan.steps:  # its layers are those of its groups, which have better names
        cards = (i for i in design.graph.card_order if design.graph[i].parent is None)
        facets["network"] = ", ".join(filter(None, (_card_words(plan, i) for i in cards)))
    facets |= _fields(design.training, "") | _fields(design.data, "data: ")
    if isinstance(design.source, Generated):
        facets |= _fields(design.source, "points: ")
    drawn = design.graph
    for group, op in drawn.groups.items():
        facets[f"repeats {group}"] = f"{drawn.labels[group]} {op.caption or '× 1'}"
    muted = sum(len(node.muted) for node in drawn.nodes)
    facets["muted"] = f"{counted(muted, 'wire')} muted" if muted else "no wire muted"
    facets["shared"] = "shared weights" if plan.owners else "no shared weights"
    for node in (each for each in plan.nodes if each.id in drawn):  # of a group, its first repeat
        own = _fields(node.op, f"{drawn.labels[node.id]}: ")
        facets |= {name: words for name, words in own.items() if not name.endswith(": units")}
    return facets


def _card_words(plan: Plan, card: int) -> str:
    graph = plan.drawn
    if card in graph.groups:
        last = graph.main_input(graph.outlets(card)[0])
        return f"{graph.labels[card]} {plan.units.get(last or -1, '')}".strip()
    return "" if graph[card].op.is_basic or graph[card].op.mixes_units else graph[card].op.title


def _fields(value: Value, prefix: str, symbols: Mapping[str, str] = SYMBOLS) -> dict[str, str]:
    found = {}
    for name, field in type(value).model_fields.items():
        if not (field.title and value.applies(name)) or name == "typed":
            continue
        setting, title = getattr(value, name), symbols.get(name, field.title.lower())
        if isinstance(setting, bool):
            words = title if setting else f"no {title}"
        elif isinstance(setting, int | float):
            words = f"{title} {setting:g}"
        elif isinstance(setting, tuple):
            items = (": ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in setting)
            words = f"{title} {', '.join(items) or 'none'}"
        elif name == "batches":
            words = {"mini": "mini-batches", "all": "full batch", "one": "one row per step"}[
                setting
            ]
        else:
            words = f"{title} {'auto' if setting is None else setting}".replace("_", " ")
        found[prefix + name] = prefix + words.removeprefix("optimizer ")
    return found
