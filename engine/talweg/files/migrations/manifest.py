"""Bringing the JSON of an earlier format up to the present one."""

import math
import re
from typing import Any

from talweg.data.parsing.numbers import is_number

Json = dict[str, Any]

# What counted as missing among numbers in each version, and no longer does.
_MISSING_SORTS = {1: ["bound"], 2: ["labeled"]}
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>#$|~&=+-]|(?<=\d)[.)](?=\s)")
_LEVELS_2 = {"integers": [0, 65535]}


def migrated(manifest: Json) -> Json:
    """Upgrades a manifest in place. Raises ValueError if it lacks the structure of its version."""
    try:
        if manifest.get("version") == 1:
            _from_1(manifest)
        if manifest.get("version") == 2:
            _from_2(manifest)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(f"its contents are incomplete: {error}") from None
    return manifest


def _from_1(manifest: Json) -> None:
    """Upgrades version 1 by stating its implicit settings, so that runs keep rows and numbers."""
    runs = manifest["runs"]
    for design in _designs(manifest):
        design["source"] |= {"read_in": 1} if _is_on_a_file(design) else {}
        design["data"] |= {
            "log_scale": False,
            "calendar": False,
            "keep_outliers": True,
            "any_sign": True,
        }
    for run in runs:
        run |= {"split": None, "priors": {}, "scores": None, "has_folds": False}
        run |= {"best_epochs": [run.pop("best_epoch")], "randoms": [run.pop("random")]}
    for view in (manifest["view"].get("panels"), *(page.get("view") for page in _pages(manifest))):
        _with_drivers(view)
    current = manifest["current_run"]
    newest = len(runs) - 1 if runs else None
    manifest |= {"version": 2, "tables": [], "chosen_run": newest if current is None else current}


def _from_2(manifest: Json) -> None:
    """Upgrades version 2, stating how its runs show each table was read. `replay` completes it."""
    runs = [run for run in manifest["runs"] if _is_on_a_file(run["design"])]
    for run in runs:  # one that can be resumed and has no split was made by version 1
        version = 1 if run["split"] is None and run["optimizer_state"] else 2
        version = run["design"]["source"].setdefault("read_in", version)
        for code in run["preprocessing"]["inputs"]:
            if code["kind"] == "number":
                code["missing_sorts"] = _MISSING_SORTS[version]
            elif run["design"]["source"].get("is_folder"):
                code["levels"] = _LEVELS_2
    for run in manifest["runs"]:
        for code in run["preprocessing"]["inputs"]:
            code |= {"background": code.pop("paper")} if "paper" in code else {}
        if run["scores"]:
            run["scores"]["is_provisional"] = True
    designs = [design for design in _designs(manifest) if _is_on_a_file(design)]
    for design in designs:
        source = design["source"]
        own = [run for run in runs if _table_of(run["design"]) == _table_of(design)]
        version = source.setdefault("read_in", own[-1]["design"]["source"]["read_in"] if own else 2)
        own = [run for run in own if run["design"]["source"]["read_in"] == version]
        _name_default_target(design, own)
        reading = {"is_provisional": True, "fills_merged_cells": version > 1}
        source["reading"] = reading | {"columns": _columns(own, version)}
        if source["test"]:
            source["test"]["reading"] = reading
    for table in manifest["tables"]:
        for column in table["columns"]:
            column |= {"missing_sorts": [], "levels": _LEVELS_2 if column["image_shape"] else None}
    _name_automatic_rates(manifest)
    for page in _pages(manifest):
        _with_goals_and_markdown(page)
    manifest["version"] = 3


def _with_goals_and_markdown(page: Json) -> None:
    """A page had two fixed goals, plain text, and always the diagnosis."""
    score, weights = page.pop("goal_score", None), page.pop("goal_weights", None)
    goals = [("score", "at_least", score), ("weights", "at_most", weights)]
    page["goals"] = [
        {"subject": subject, "bound": bound, "value": value}
        for subject, bound, value in goals
        if score is not None and value is not None
    ]
    paragraphs = re.split(r"\n\s*\n", _MARKDOWN_SIGNS.sub(r"\\\g<0>", page["text"]))
    lines = ([line.strip() for line in each.strip().split("\n")] for each in paragraphs)
    page |= {"text": "\n\n".join(map("\\\n".join, lines)), "advises": True}


def _name_automatic_rates(manifest: Json) -> None:
    """Adam's automatic rate now depends on the network. Runs and lessons keep their old one."""
    rows = {id(run["design"]): run["train_rows"] for run in manifest["runs"]}
    for run in manifest["runs"]:  # the design on the canvas must still go on with its run
        if run["design"]["training"] == manifest["design"]["training"]:
            rows[id(manifest["design"])] = run["train_rows"]
    for design in _designs(manifest):
        own, count = design["training"], rows.get(id(design), 1)
        is_kept = id(design) in rows or design is not manifest["design"] or manifest["lesson"]
        if is_kept and own["optimizer"] == "adam" and own["learning_rate"] is None:
            mini = own["batch_size"] or min(max(2 ** round(math.log2(count) / 2), 32), 128)
            batch = {"mini": mini, "all": count, "one": 1}[own["batches"]]
            own["learning_rate"] = 0.001 if count > 100 * batch else 0.002


def _columns(runs: list[Json], version: int) -> list[Json]:
    """A `ColumnReading` for each column of the runs' table, complete where a run used it."""
    columns: dict[str, Json] = {}
    for name in runs[0]["preprocessing"]["columns"] if runs else ():
        columns[name] = {"name": name, "missing_sorts": _MISSING_SORTS[version]}
        columns[name] |= {"markers": []} if version == 1 else {}
    for run in runs:
        settings, encoder = run["design"]["data"], run["preprocessing"]
        for code in encoder["targets"]:
            column = columns.get(code["column"], {})
            if not code["classes"]:
                column["kind"] = "number"
            elif not (code["against_rest"] or all(map(is_number, code["classes"]))):
                column["kind"] = "category"
        for code in encoder["inputs"]:
            column = columns.get(code["column"], {})
            column |= {
                key: code[key] for key in ("kind", "notation", "unit", "markers") if key in code
            }
            column |= {} if code["column"] in settings["included"] else {"unused_reason": ""}
    return [column for column in columns.values() if column.get("kind") != "array"]


def _name_default_target(design: Json, runs: list[Json]) -> None:
    """Names a run's target in each Output that has none, since the default target has changed."""
    for run in runs:
        if run["design"] is design or _aimless_outputs(run["design"]):
            for output in _aimless_outputs(design):
                output["targets"] = [run["preprocessing"]["targets"][0]["column"]]


def _with_drivers(view: Any) -> None:
    """Updates a saved view: importance was in the Scores panel, and is now the Drivers panel."""
    scores = view.get("Scores") if isinstance(view, dict) else None
    if isinstance(scores, dict) and scores.get("view") == "importance" and "front" in view:
        view["front"] = ["Drivers" if title == "Scores" else title for title in view["front"]]


def _pages(manifest: Json) -> list[Json]:
    return list(manifest["lesson"]["pages"]) if manifest["lesson"] else []


def _designs(manifest: Json) -> list[Json]:
    """Every design in a manifest: the project's, the lesson's, and last those of the runs."""
    taught = (setup["design"] for page in _pages(manifest) for setup in page["setups"])
    return [manifest["design"], *taught, *(run["design"] for run in manifest["runs"])]


def _is_on_a_file(design: Json) -> bool:
    return bool(design["source"]["kind"] == "file")


def _table_of(design: Json) -> object:
    return design["source"]["sha256"], design["source"]["options"]


def _aimless_outputs(design: Json) -> list[Json]:
    ops = (node["op"] for node in design["graph"]["nodes"])
    return [op for op in ops if op["kind"] == "output" and not op["targets"]]
