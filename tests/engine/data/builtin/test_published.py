import gzip
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from talweg.data import (
    DataSettings,
    NotDownloaded,
    Published,
    copy_from,
    is_available,
    load,
    prepare,
    source_for,
)
from talweg.data.builtin import published
from talweg.data.linking import linked_table
from talweg.errors import DataError, FileError
from talweg.progress import Canceled
from tests.support.mirror import cached, serving

MNIST, USPS, FEATURES = (Published(name=name) for name in ("mnist", "usps", "usps-features"))
USPS_FILES = ["zip.test.gz", "zip.train.gz"]


@pytest.fixture
def mirror(monkeypatch, real_data):
    with serving(monkeypatch, real_data) as mirror:
        yield mirror


def test_mnist_is_downloaded_once_and_keeps_its_own_test_rows(mirror):
    shares = []
    assert not is_available(MNIST)
    load(source_for("MNIST"), lambda share=None: shares.append(share))
    shares = [share for share in shares if share is not None]
    assert shares == sorted(shares) and len(set(shares)) > 100 and shares[-1] == 1
    table = load(MNIST)
    assert is_available(MNIST) and sorted(mirror.asked) == cached() and len(cached()) == 4
    assert table.column("digit").values[[0, 1, 2, 60_000, 60_001]].tolist() == [5, 0, 4, 7, 2]

    data = prepare(table, DataSettings(), ("digit",))
    assert (len(data.train), len(data.validation)) == (51_000, 9_000)
    assert np.array_equal(data.test.rows, np.arange(60_000, 70_000))
    assert data.test.inputs.max() < 3

    nielsen = DataSettings(split="in_order", validation=1 / 6, pixels="unit")
    data = prepare(table, nielsen, ("digit",))
    assert np.array_equal(data.train.rows, np.arange(50_000))
    np.testing.assert_allclose(data.test.inputs[0, 1:], table.column("X").values[60_000] / 255)


def test_usps_features_are_those_of_the_book(monkeypatch, real_data):
    monkeypatch.setenv("TALWEG_DATA", str(real_data))
    table = load(FEATURES)
    book = np.vstack([np.loadtxt(real_data / f"usps/features.{p}") for p in ("train", "test")])
    for name, wanted in zip(("digit", "intensity", "symmetry"), book.T, strict=True):
        np.testing.assert_allclose(table.column(name).values, wanted, atol=1e-6)
    pooled = DataSettings(own_test=False, learning_rows=500, validation=0.1)
    data = prepare(table, pooled, ("digit",))
    assert (len(data.train), len(data.validation), len(data.test)) == (450, 50, 8798)


def test_a_copy_is_verified_by_its_values_not_its_spacing(mirror):
    text = gzip.decompress(mirror.files["zip.test.gz"])
    mirror.files["zip.test.gz"] = text.replace(b"-1.0000", b"-1").replace(b"\n", b" \r\n")
    table = load(USPS)
    assert (table.rows, table.test_start, table.column("X").image_shape) == (9298, 7291, (16, 16))


@pytest.mark.parametrize("fault", ["one value", "a web page", "empty", "cut short", "absent"])
def test_a_faulty_download_is_refused_and_not_kept(mirror, fault):
    text = gzip.decompress(mirror.files["zip.train.gz"])
    if fault == "cut short":
        mirror.cuts_short = True
    elif fault == "absent":
        mirror.files.clear()
    else:
        wrong = {"one value": text.replace(b"-1.000", b"-0.999", 1), "a web page": b"<p>Log in"}
        mirror.files["zip.train.gz"] = wrong.get(fault, b"")
    with pytest.raises(NotDownloaded, match="Cannot download USPS"):
        load(USPS)
    assert not cached()


def test_the_second_mirror_stands_in_for_the_first(mirror, monkeypatch, tmp_path):
    places = ((tmp_path / "nowhere").as_uri(), mirror.address)
    monkeypatch.setattr(published, "USPS", replace(published.USPS, mirrors=places))
    monkeypatch.delenv("TALWEG_MIRROR")
    assert load(USPS).rows == 9298


def test_canceling_leaves_no_part_of_a_file(mirror):
    def cancel_midway(share=0.0):
        if share > 0.3:
            raise Canceled

    with pytest.raises(Canceled):
        load(USPS, cancel_midway)
    assert mirror.asked and not cached()


def test_offline_the_message_says_which_files_go_where():
    with pytest.raises(NotDownloaded) as refusal:
        load(MNIST)
    folder = Path(os.environ["TALWEG_DATA"]) / "mnist"
    for part in (str(folder), *(file.name for file in published.MNIST.files)):
        assert part in str(refusal.value)


def test_a_saved_network_never_downloads_even_to_mend_a_damaged_copy(mirror):
    with pytest.raises(NotDownloaded, match="not on this computer"):
        linked_table(USPS, {})
    assert not mirror.asked
    load(USPS)
    (Path(os.environ["TALWEG_DATA"]) / "usps/zip.test.gz").write_bytes(b"1 2 3")
    mirror.asked.clear()
    with pytest.raises(NotDownloaded, match=r"damaged file, zip\.test\.gz"):
        linked_table(USPS, {})
    assert not mirror.asked
    assert load(USPS).rows == 9298 and mirror.asked == ["zip.test.gz"]


def test_a_folder_may_hold_the_files_directly_and_unpacked(monkeypatch, real_data, tmp_path):
    shutil.copy(real_data / "usps/zip.train.gz", tmp_path)
    with pytest.raises(DataError, match=r"has no zip\.test\.gz"):
        copy_from(tmp_path, USPS)
    assert not cached()
    (tmp_path / "zip.test").write_bytes(
        gzip.decompress((real_data / "usps/zip.test.gz").read_bytes())
    )
    copy_from(tmp_path, USPS)
    assert cached() == USPS_FILES and linked_table(FEATURES, {}).rows == 9298
    shutil.rmtree(os.environ["TALWEG_DATA"])
    monkeypatch.setenv("TALWEG_DATA", str(tmp_path))
    assert is_available(USPS) and not is_available(MNIST)


def test_a_cache_that_cannot_be_written_is_explained(mirror):
    Path(os.environ["TALWEG_DATA"]).write_text("a file is in the way")
    with pytest.raises(FileError, match="TALWEG_DATA"):
        load(USPS)
