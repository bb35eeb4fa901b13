"""What a network from the API holds, by way of the file that it saves."""

import tempfile
from functools import lru_cache
from pathlib import Path

from talweg.files import open_project
from talweg.files.kept_model import KeptModel

_FOLDER = tempfile.TemporaryDirectory()


@lru_cache(maxsize=4)
def reopened(network):
    network.save(path := Path(tempfile.mkdtemp(dir=_FOLDER.name), "network.talweg"), data=True)
    return KeptModel(open_project(path))
