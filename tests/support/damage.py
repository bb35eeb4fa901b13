"""Seeded damage to saved files, and a process that opens them under caps on memory and time.

python -m tests.support.damage FOLDER COUNT
"""

import io
import json
import random
import shutil
import signal
import struct
import sys
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from talweg.analysis.decisions.answers import with_ranges
from talweg.analysis.evaluation.drift import drifts
from talweg.data.linking import linked_table
from talweg.errors import FileError, TalwegError
from talweg.files import open_project, save_project
from talweg.files.report import summary_html
from talweg.training import Run
from talweg.training.continuing.limits import widened_limits
from talweg.training.predictor import Predictions
from talweg.training.summary import summary

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_1"
NEWEST = FIXTURES.with_name("format_2")
ALL_SAVED = sorted(FIXTURES.parent.glob("format_*/*.talweg"))
_MEMORY, _SECONDS = 2 << 30, 10
_ODD_VALUES = None, True, -1, 0, 2, 0.5, 10**9, 10**30, 1e300, "", "x", "<b>", [], [[]], {}, [1, 1]


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def cut(content, choose):
    return content[: choose.randrange(len(content))]


def flipped(content, choose):
    damaged = bytearray(content)
    for _ in range(choose.choice([1, 1, 5])):
        damaged[choose.randrange(len(content))] ^= choose.randrange(1, 256)
    return bytes(damaged)


def huge_in_the_directory(content, choose):
    entries = [i for i in range(len(content)) if content.startswith(b"PK\1\2", i)]
    at = choose.choice(entries) + choose.choice([20, 24])
    return content[:at] + struct.pack("<I", 0xFFFF_FFF0) + content[at + 4 :]


def member_missing(content, choose):
    members = members_of(content)
    del members[choose.choice(list(members))]
    return _zipped(members)


def wrong_array(content, choose):
    members = members_of(content)
    name = choose.choice([name for name in members if name.endswith(".npy")] or list(members))
    array = np.load(io.BytesIO(members[name])) if name.endswith(".npy") else np.zeros(3)
    wrong = [
        array[None],
        array.ravel()[1:],
        array.astype(np.int8, casting="unsafe"),
        array * np.nan,
    ]
    np.save(file := io.BytesIO(), choose.choice([*wrong, -array, array.astype(object)]))
    np.lib.format.write_array_header_1_0(
        huge := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    return _zipped(members | {name: choose.choice([file, file, huge]).getvalue()})


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def _edited(content, change):
    members = members_of(content)
    change(list(_places(manifest := json.loads(members["talweg.json"]))))
    return _zipped(members | {"talweg.json": json.dumps(manifest)})


def field_missing(content, choose):
    def change(places):
        holder, key = choose.choice(places)
        del holder[key]

    return _edited(content, change)


def field_mistyped(content, choose):
    def change(places):
        holder, key = choose.choice(places)
        holder[key] = choose.choice(_ODD_VALUES)

    return _edited(content, change)


def huge_number(content, choose):
    def change(places):
        holder, key = choose.choice([(h, k) for h, k in places if type(h[k]) in (int, float)])
        holder[key] = choose.choice([16_384, 10**5, 10**9, 2**31, 10**30])

    return _edited(content, change)


def cycle(content, choose):
    def change(places):
        nodes = choose.choice([holder[key] for holder, key in places if key == "nodes"])
        node = choose.choice(nodes)
        node["inputs"] = [choose.choice([n["id"] for n in nodes if n["id"] >= node["id"]])]

    return _edited(content, change)


OF_BYTES = cut, flipped, huge_in_the_directory, member_missing
OF_CONTENT = wrong_array, field_missing, field_mistyped, field_mistyped, huge_number, cycle


def damaged(seed):
    """The original, the way, and the damaged bytes."""
    choose, ways = random.Random(seed), OF_BYTES + OF_CONTENT
    original, way = choose.choice(ALL_SAVED), ways[seed % len(ways)]
    with np.errstate(all="ignore"):
        return original, way, way(original.read_bytes(), choose)


def _use(project):
    """What a user would do next. Any of it may be refused, in words."""
    for run in project.runs:
        summary(snapshot := run.snapshot)
        inputs = np.ones((2, 1 + snapshot.encoder.width))
        answers = snapshot.model().answers(inputs)
        if run.scores:
            drifts(snapshot.encoder, run.scores.spreads, inputs)
            with suppress(TalwegError):
                with_ranges(Predictions(answers, ()), run.scores, 0.8)
        summary_html(snapshot, run.scores)
        design, table = snapshot.design, linked_table(snapshot.design.source, project.embedded)
        dataset = design.data_key.prepare(table, encoder=snapshot.encoder)
        longer = design.replace(training=widened_limits(snapshot, design.training))
        next(Run.following(longer, dataset, snapshot), None)


def outcome(seed, folder):
    original, way, content = damaged(seed)
    (path := folder / "damaged.talweg").write_bytes(content)
    try:
        project = open_project(path)
    except FileError as refusal:
        assert path.name in str(refusal) and "memory" not in str(refusal), refusal
        return "refused"
    save_project(project, path)
    if way in OF_BYTES:  # checksums cover the content, so what opens must be the original
        save_project(open_project(shutil.copy(original, folder / "whole.talweg")), folder / "again")
        assert members_of(path.read_bytes()) == members_of((folder / "again").read_bytes())
    try:
        _use(project)
    except TalwegError:
        return "opened, and refused later"
    return "opened"


def _too_slow(*_):
    raise SystemExit("too slow")


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    signal.signal(signal.SIGALRM, _too_slow)
    warnings.simplefilter("error", RuntimeWarning)
    scratch, counts = Path(sys.argv[1]), Counter()
    shutil.copy(FIXTURES / "table.csv", scratch)
    for number in range(int(sys.argv[2])):
        signal.alarm(_SECONDS)
        try:
            counts[outcome(number, scratch)] += 1
        except BaseException as fault:
            counts[f"seed {number}: {fault!r}"[:200]] += 1
    print(json.dumps(counts, indent=1))
