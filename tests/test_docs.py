"""A page's Python examples run in order, as one script."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("page", "libraries"),
    [
        ("api.md", ()),
        ("churn.md", ()),
        ("data.md", ()),
        ("file-format.md", ()),
        ("forecasts.md", ()),
        ("sequences.md", ()),
        ("text.md", ()),
        ("export.md", ("onnxruntime", "torch")),
    ],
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


def test_the_manuals_new_kind_of_node_passes_the_gradient_check():
    (example,) = re.findall(
        r"(?ms)^```python\n(.*?)^```", (DOCS / "architecture.md").read_text("utf-8")
    )
    script = (
        f"from talweg.network.kinds.activations import *\n{example}\nimport pytest\n"
        "exit(pytest.main(['tests/engine/runtime/test_gradients.py', '-k', 'softplus']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=DOCS.parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_every_link_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                assert anchor in [h.lower().replace(",", "").replace(" ", "-") for h in headings]
