import gzip
import io
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

from talweg.data import DataSettings, TableFile, load, load_for, prepare, table_from
from talweg.data.linking import TableChanged, link_table, linked_table
from talweg.errors import DataError

IMAGES = np.random.default_rng(0).integers(0, 256, (40, 3, 4), np.uint8)
LABELS = np.arange(40, dtype=np.uint8) % 4


def idx(array, code=0x08, shape=None):
    shape = shape or array.shape
    return struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape) + array.tobytes()


def npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


@pytest.fixture
def pair(tmp_path):
    images, labels = tmp_path / "my-images-idx3-ubyte.gz", tmp_path / "my-labels-idx1-ubyte"
    images.write_bytes(gzip.compress(idx(IMAGES)))
    labels.write_bytes(idx(LABELS))
    return images, labels


def test_idx_labels_are_needed_to_train_but_not_to_predict(pair):
    source = TableFile(path=str(pair[0]))
    table = load(source)
    assert np.array_equal(
        table.column("X").values.reshape(40, *table.columns[0].image_shape), IMAGES
    )
    assert np.array_equal(table.column(table.default_target).values, LABELS)
    encoder = prepare(table, DataSettings(), ("label",)).encoder
    pair[1].unlink()
    with pytest.raises(DataError, match="Put my-labels-idx1-ubyte"):
        load(source)
    for content in (None, npz(X=IMAGES), npz(X=IMAGES.reshape(40, -1))):
        unlabeled = load_for(encoder, source, content=content)
        assert np.array_equal(encoder.encode(unlabeled).inputs, encoder.encode(table).inputs)


def test_one_checksum_and_one_embedded_copy_cover_images_and_labels(pair):
    source, table = link_table(TableFile(path=str(pair[0])))
    embedded = {source.cells: table}
    pair[1].write_bytes(idx(LABELS[::-1]))
    with pytest.raises(TableChanged, match="labels"):
        linked_table(source, {})
    assert np.array_equal(linked_table(source, embedded).column("label").values, LABELS)


@pytest.mark.parametrize(
    ("which", "content", "message"),
    [
        (0, idx(IMAGES)[:-1], "cut short"),
        (0, idx(IMAGES, shape=(2**31, 28, 28)), "limit"),
        (0, idx(LABELS), "only labels"),
        (1, idx(LABELS[:-1]), "40 images, but .* 39 labels"),
        (1, b"<html>", "not an IDX file"),
    ],
    ids=range(5),
)
def test_faulty_idx_files_are_explained(pair, which, content, message):
    pair[which].write_bytes(content)
    with pytest.raises(DataError, match=message):
        load(TableFile(path=str(pair[0])))


def test_idx_values_are_big_endian(read):
    values = (IMAGES / 7).astype(">f4")
    table = read(idx(values, 0x0D) + idx(LABELS.astype(">i4"), 0x0C))
    assert np.array_equal(table.column("X").values, values.reshape(40, -1))
    assert np.array_equal(table.column("label").values, LABELS)


@pytest.mark.parametrize("y", [LABELS, LABELS[:, None], np.eye(4)[LABELS], LABELS.astype("S1")])
def test_npz_labels_in_their_usual_forms(read, y):
    data = prepare(read(npz(X=IMAGES, y=y)), DataSettings(), ("y",))
    assert data.encoder.targets[0].classes == ("0", "1", "2", "3")
    assert np.array_equal(data.train.targets["y"], LABELS[data.train.rows])


def test_other_columns_of_y_are_never_inputs(read):
    table = read(npz(X=IMAGES, y=np.random.default_rng(0).random((40, 3))))
    assert prepare(table, DataSettings(), (table.default_target,)).encoder.width == 12


def test_npz_test_arrays_are_the_test_rows_unless_pooled(read):
    table = read(
        npz(x_train=IMAGES[:28], y_train=LABELS[:28], x_test=IMAGES[28:], y_test=LABELS[28:])
    )
    own = prepare(table, DataSettings(validation=0.25), ("y",))
    assert own.test.rows.tolist() == list(range(28, 40)) and len(own.validation) == 7
    few = prepare(table, DataSettings(validation=0.25, learning_rows=12), ("y",))
    assert (len(few.train), len(few.validation), len(few.test)) == (9, 3, 12)
    pooled = prepare(table, DataSettings(own_test=False), ("y",))
    assert len(pooled.test) == 6 and pooled.train.rows.max() >= 28


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(X=IMAGES), 'needs "X" and "y"'),
        (npz(X=IMAGES, y=LABELS.astype(object)), "object values"),
        (npz(X=IMAGES, y=LABELS[1:]), "40 rows"),
        (npz(X=IMAGES.astype(str), y=LABELS), "must hold numbers"),
        (npz(X=IMAGES[:0], y=LABELS[:0]), "no rows"),
        (npz(X=IMAGES, y=LABELS)[:-40], "damaged"),
    ],
    ids=range(6),
)
def test_faulty_npz_files_are_explained(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(("rows", "message"), [(10**9, "limit"), (10**6, "cut short")])
def test_an_npz_header_takes_no_memory(read, rows, message):
    read(npz(X=IMAGES, y=LABELS))  # imports the readers
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in ("X.npy", "y.npy"):
            with archive.open(name, "w") as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (rows, 50)}
                np.lib.format.write_array_header_1_0(member, header)
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=message):
            read(stream.getvalue())
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", ["images", "flat", "columns"])
def test_nearly_blank_pixels_do_not_blow_up_in_any_form(real_data, form):
    table = load(TableFile(path=str(real_data / "mnist/t10k-images-idx3-ubyte.gz")))
    flat, y = (column.values[:1000] for column in table.columns)
    inputs = {
        "images": {"X": flat.reshape(-1, 28, 28)},
        "flat": {"X": flat},
        "columns": {f"pixel{j}": values for j, values in enumerate(flat.T)},
    }
    data = prepare(table_from({**inputs[form], "y": y}), DataSettings(), ("y",))
    assert np.abs(data.test.inputs).max() < 3
    assert data.train.inputs[:, 1:].std() == pytest.approx(1, abs=1e-4)


def test_measurements_in_different_units_keep_their_own_scales():
    block = np.random.default_rng(0).normal(size=(200, 60)).clip(0) * np.logspace(-3, 3, 60)
    data = prepare(table_from({"X": block, "y": np.arange(200) % 2}), DataSettings(), ("y",))
    np.testing.assert_allclose(data.train.inputs[:, 1:].std(0), 1, atol=1e-4)
