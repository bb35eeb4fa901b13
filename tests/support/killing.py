"""Kills a process at random moments while it saves two projects in turn to one file.

python -m tests.support.killing FOLDER COUNT
"""

import itertools
import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from talweg.files import open_project, save_project
from tests.support.damage import NEWEST, members_of

if __name__ == "__main__":
    path, choose, found = Path(sys.argv[1], "work.talweg"), random.Random(0), Counter()
    names = "ensemble_with_a_threshold", "every_picture_node"
    projects, whole = [open_project(NEWEST / f"{name}.talweg") for name in names], []
    for project in projects:
        save_project(project, path)
        whole.append(members_of(path.read_bytes()))
    started = time.perf_counter()
    save_project(projects[0], path)
    one_save = time.perf_counter() - started
    for _ in range(int(sys.argv[2])):
        if not (child := os.fork()):
            for project in itertools.cycle(choose.sample(projects, 2)):
                save_project(project, path)
        time.sleep(choose.uniform(0, 5 * one_save))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        found[names[whole.index(members_of(path.read_bytes()))]] += 1
        for draft in path.parent.glob(".*.part"):
            found["killed while writing"] += 1
            draft.unlink()
    print(json.dumps(found))
