"""Test accuracy on pictures with no setting touched, as means over seeds.

python -m tests.benchmarks.pictures [mnist] [example] [fashion] [few] [memory] [--seeds N]

Fashion-MNIST is read from where Debian's dataset-fashion-mnist puts it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from tests.benchmarks.common import data_folder, print_machine, print_table
from tests.support.pictures import CLASSES, bars

_FEW = "--learning-rows 1000"
WORK = {
    "mnist": ["mnist"],
    "example": ["example:mnist-cnn"],
    "fashion": ["fashion-mnist"],
    "few": [
        f"{name} {_FEW} {network}"
        for name in ("mnist", "fashion-mnist", "usps")
        for network in ("", "--hidden 512,256 --dropout 0.3")
    ],
}


def trained(arguments, folder):
    """What `talweg train` prints, its seconds, and its most memory in megabytes."""
    command = [sys.executable, "-m", "talweg_app", "train", *arguments.split(), "--json"]
    started = time.monotonic()
    process = subprocess.Popen(
        [*command, "--out", f"{folder}/a.talweg", "--overwrite"],
        stdout=subprocess.PIPE,
    )
    found, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
    return found, time.monotonic() - started, usage.ru_maxrss / 1e3


def row_of(arguments, seeds, folder):
    runs = [trained(f"{arguments} --seed {seed}", folder) for seed in range(seeds)]
    right = [100 * found["test"]["accuracy"] for found, _, _ in runs]
    effort = runs[0][0]["epochs"], *np.max([run[1:] for run in runs], 0).round()
    return arguments, f"{fmean(right):.2f}", ", ".join(f"{x:.2f}" for x in right), *effort


def memory(folder):
    for seed in range(50):
        for index, picture in enumerate(bars(1000, (64, 64, 3), seed)[0]):
            (own := Path(folder, "pictures", CLASSES[index % 3])).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(own / f"{seed}-{index}.jpg")
    _, seconds, peak = trained(f"{folder}/pictures --epochs 1", folder)
    print(f"50,000 color pictures of 64 × 64, one epoch: {seconds:.0f} s, {peak:,.0f} MB\n")


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=[*WORK, "memory"])
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    print_machine()
    for name in ("mnist", "usps"):
        Path(folder, name).symlink_to(data_folder() / name)
    Path(folder, "fashion-mnist").symlink_to("/usr/share/datasets/fashion-mnist")
    os.environ["TALWEG_DATA"] = folder
    rows = (row_of(each, given.seeds, folder) for name in given.work for each in WORK.get(name, ()))
    print_table(["talweg train", "Mean", "Each seed", "Passes", "Seconds", "MB"], rows)
    if "memory" in given.work:
        memory(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
