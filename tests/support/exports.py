"""Runs each export as its user would, and gives the columns of `talweg predict`."""

import json
import runpy
import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest

from talweg.data import table_from
from talweg.files.exports import FORMATS, export_model

# It serves many requests, since starting an interpreter for each would take most of the time.
_BARE_INTERPRETER = """
import json, runpy, sys
import numpy

class OnlyNumPy:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in {"numpy", *sys.stdlib_module_names}:
            raise ImportError(name)

sys.meta_path.insert(0, OnlyNumPy())
for line in sys.stdin:
    path, table = json.loads(line)
    try:
        answer = {k: v.tolist() for k, v in runpy.run_path(path)["predict"](table).items()}
    except Exception as error:
        answer = repr(error)
    print(json.dumps(answer), flush=True)
"""


def bare_interpreter():
    command = [sys.executable, "-I", "-W", "error", "-c", _BARE_INTERPRETER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def written(model, to, folder):
    path = folder / f"as_{to}{FORMATS[to].suffix}"
    export_model(model, to, path)
    return path


def by_talweg(model, table):
    return model.predict_table(table_from(table, model.encoder)).columns()


def by_numpy(interpreter, path, table):
    print(json.dumps([str(path), table]), file=interpreter.stdin, flush=True)
    answer = json.loads(interpreter.stdout.readline())
    assert isinstance(answer, dict), answer
    return answer


def by_torch(path, table):
    return runpy.run_path(str(path))["predict"](table)


def session_of(path):
    onnx.checker.check_model(path, full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")  # which has no wheel for the newest Python
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(path), options)


def by_onnx(path, table):
    session, feed = session_of(path), {}
    for given in session.get_inputs():
        cells = table[given.name]
        if given.type == "tensor(string)":
            array = np.array(["" if pd.isna(cell) else str(cell) for cell in cells], object)
        else:
            array = np.array(cells, np.float32 if given.type == "tensor(float)" else np.float64)
        feed[given.name] = array.reshape(len(cells), -1)
    columns = {}
    for output, values in zip(session.get_outputs(), session.run(None, feed), strict=True):
        if output.name.startswith(("prediction", "reconstruction", "lower", "upper")):
            columns[output.name] = values
            continue
        if output.name == "unseen":
            continue
        suffix = output.name.removeprefix("probabilities")
        classes = json.loads(session.get_modelmeta().custom_metadata_map[f"classes{suffix}"])
        columns |= {f"probability{suffix}_{c}": p for c, p in zip(classes, values.T, strict=True)}
    return columns


def assert_same(found, wanted, tolerance=1e-5):
    assert list(found) == list(wanted)
    for name, values in wanted.items():
        if values.dtype == object:
            assert list(found[name]) == list(values), name
        else:
            np.testing.assert_allclose(found[name], values, rtol=0, atol=tolerance, err_msg=name)
