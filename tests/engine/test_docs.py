"""A page's Python examples run in order, as one script."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("page", "libraries"),
    [("api.md", ()), ("data.md", ()), ("export.md", ("onnxruntime", "torch"))],
)
def test_the_examples_run(page, libraries, reference, tmp_path):
    for library in libraries:
        reference(library)
    examples = re.findall(r"(?ms)^```python\n(.*?)^```", (DOCS / page).read_text("utf-8"))
    assert examples
    (tmp_path / "examples.py").write_text("\n".join(examples), "utf-8")
    command = [sys.executable, "examples.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
