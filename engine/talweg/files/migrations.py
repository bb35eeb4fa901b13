"""Bringing the JSON of an earlier format up to the present one."""

from typing import Any

Json = dict[str, Any]


def migrated(manifest: Json) -> Json:
    """Changes it in place. Raises ValueError where it lacks the shape of its version."""
    try:
        if manifest.get("version") == 1:
            _from_1(manifest)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(f"its contents are incomplete: {error}") from None
    return manifest


def _from_1(manifest: Json) -> None:
    """Spells out what version 1 did unasked, so that its runs keep their rows and their numbers."""
    runs, pages = manifest["runs"], (manifest["lesson"] or {"pages": []})["pages"]
    designs = [manifest["design"], *(run["design"] for run in runs)]
    designs += [setup["design"] for page in pages for setup in page["setups"]]
    defaults = [
        (_table_of(run["design"]), run["preprocessing"]["targets"][0]["column"])
        for run in runs
        if _aimless_outputs(run["design"]) and run["design"]["source"]["kind"] == "file"
    ]
    for design in designs:
        # Which column is the target by default has changed, so a run's own is named.
        target = next((name for table, name in defaults if table == _table_of(design)), None)
        for output in _aimless_outputs(design) if target else ():
            output["targets"] = [target]
    for design in designs:
        design["data"] |= {
            "log_scale": False,
            "calendar": False,
            "keep_outliers": True,
            "any_sign": True,
        }
        if design["source"]["kind"] == "file":
            design["source"]["options"]["markers"] = False
    for run in runs:
        run |= {"split": None, "priors": {}, "scores": None, "has_folds": False}
        run |= {"best_epochs": [run.pop("best_epoch")], "randoms": [run.pop("random")]}
    for view in (manifest["view"].get("panels"), *(page.get("view") for page in pages)):
        _with_drivers(view)
    current = manifest["current_run"]
    newest = len(runs) - 1 if runs else None
    manifest |= {"version": 2, "tables": [], "chosen_run": newest if current is None else current}


def _with_drivers(view: Any) -> None:
    """Importance was a view of Scores, and is now a panel."""
    scores = view.get("Scores") if isinstance(view, dict) else None
    if isinstance(scores, dict) and scores.get("view") == "importance" and "front" in view:
        view["front"] = ["Drivers" if title == "Scores" else title for title in view["front"]]


def _table_of(design: Json) -> object:
    return design["source"].get("sha256"), design["source"].get("options")


def _aimless_outputs(design: Json) -> list[Json]:
    ops = (node["op"] for node in design["graph"]["nodes"])
    return [op for op in ops if op["kind"] == "output" and not op["targets"]]
