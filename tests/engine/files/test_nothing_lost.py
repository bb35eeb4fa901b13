import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.damage import FIXTURES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork and resource limits")
ROOT = Path(__file__).parents[3]


def python(*arguments):
    command = sys.executable, *map(str, arguments)
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_killed_200_times_while_saving_the_file_is_always_one_or_the_other(tmp_path):
    found = json.loads(python("-m", "tests.support.killing", tmp_path, 200))
    assert found.pop("killed while writing") > 20
    assert len(found) == 2 and sum(found.values()) == 200


def test_a_thousand_damaged_files_open_or_are_refused(tmp_path):
    counts = json.loads(python("-m", "tests.support.damage", tmp_path, 1000))
    assert set(counts) == {"opened", "refused", "opened, and refused later"}
    assert counts["refused"] > 600


_SAVE = """
import encodings.ascii  # for the lock, while this user can still read Python's files
import os, resource, signal, sys
from pathlib import Path
from talweg.errors import FileError
from talweg.files import open_project, save_project
project, path = open_project(Path(sys.argv[1])), Path(sys.argv[2])
save_project(project, path)
before = path.read_bytes()
{obstacle}
try:
    save_project(project.without_runs([0]), path)
except FileError as refusal:
    print(refusal)
assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
"""


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        (
            "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
            "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))",
            "no room",
        ),
        ("path.parent.chmod(0o555); os.geteuid() or os.setuid(65534)", "read-only"),
    ],
    ids=["no room", "read-only"],
)
def test_a_save_that_the_system_stops_keeps_the_old_file(obstacle, words):
    with tempfile.TemporaryDirectory() as folder:  # which, unlike tmp_path, any user can reach
        paths = FIXTURES / "every_optimizer.talweg", Path(folder, "work.talweg")
        said = python("-c", _SAVE.format(obstacle=obstacle), *paths)
    assert words in said and "Nothing was changed" in said
