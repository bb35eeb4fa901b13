import gc
import importlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.mirror import stay_offline
from tests.support.pretrained import serving_models

os.environ["QT_QPA_PLATFORM"] = os.environ.get("TALWEG_TEST_PLATFORM", "offscreen")

if os.name == "nt":  # where Qt finds no font without a screen
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """One clear message before any test runs, in place of a failure in each that needs data."""
    folder = os.environ.get("TALWEG_TEST_DATA")
    if (folder or os.environ.get("CI")) and not Path(folder or "", "mnist").is_dir():
        raise pytest.UsageError(
            f"TALWEG_TEST_DATA must name the folder of published data sets, and is {folder!r}. "
            "Outside CI, unset it to skip the tests that need them."
        )


def pytest_collection_finish():
    """Each window's test collects garbage, and need not look through the libraries for it."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    stay_offline(monkeypatch, tmp_path)


@pytest.fixture
def hub(offline, monkeypatch, tmp_path):
    with serving_models(monkeypatch, tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def real_data():
    """The folder of published data sets, which the project may not carry itself."""
    folder = os.environ.get("TALWEG_TEST_DATA")
    if not folder:
        pytest.skip("TALWEG_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def reference():
    """Imports a library of the `reference` extra. Only outside CI may it be missing."""
    return importlib.import_module if os.environ.get("CI") else pytest.importorskip
