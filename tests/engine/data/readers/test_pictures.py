"""Folders of pictures, as people really keep them."""

import runpy
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import talweg
from talweg.data import DataSettings, TableFile, load, load_for, prepare
from talweg.data.encoding import compact_rows
from talweg.data.linking import TableChanged, link_table, linked_table
from talweg.errors import DataError
from tests.support.pictures import CLASSES, bars, bars_folder

RAMP = np.add.outer(np.arange(12) * 6, np.arange(16) * 10).astype(np.uint8)


def read(folder):
    return load(TableFile(path=str(folder)))


def picture_of(table, name):
    column = table.column("picture")
    return column.values[list(table.column("file").labels).index(name)].reshape(column.image_shape)


@pytest.fixture
def folder(tmp_path):
    return bars_folder(tmp_path / "bars", 30, (12, 16, 3))


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.fromarray(np.rot90(RAMP)), {"exif": exif, "quality": 98}


def see_through():
    return Image.fromarray(np.dstack([0 * RAMP, 255 - RAMP])), {}


@pytest.mark.parametrize(
    ("name", "made"),
    [
        *((f"a.{x}", lambda: (Image.fromarray(RAMP), {})) for x in ("PNG", "bmp", "tif", "jpeg")),
        ("a.webp", lambda: (Image.fromarray(RAMP).convert("RGB"), {"lossless": True})),
        *(
            (f"a.{x}", lambda: (Image.fromarray(257 * RAMP.astype("u2")), {}))
            for x in ("png", "tiff")
        ),
        ("a.png", lambda: (Image.fromarray(RAMP).convert("P"), {})),
        ("a.jpg", lambda: (Image.fromarray(RAMP).convert("CMYK"), {})),
        ("a.jpg", lambda: (Image.fromarray(RAMP).resize((1600, 1200)), {})),
        ("a.png", see_through),
        *((f"a.{x}", turned) for x in ("jpg", "png", "tif")),
    ],
)
def test_every_way_to_store_a_picture_gives_that_picture(folder, name, made):
    picture, options = made()
    picture.save(folder / "flat" / name, **options)
    found = picture_of(read(folder), f"flat/{name}")
    np.testing.assert_allclose(found, np.dstack([RAMP] * 3), atol=5)


def test_stray_damaged_and_huge_files_are_skipped_and_named(folder):
    whole = (folder / "flat" / "000.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + whole[24:29]
    huge = whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    files = {
        "flat/notes.txt": b"x",
        "flat/cut.png": whole[:200],
        "flat/huge.png": huge,
        "top.png": whole,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    table = read(folder)
    assert (table.rows, table.column("class").labels) == (30, CLASSES)
    for name, reason in zip(files, ("no PNG", "damaged", "limit", "class folder"), strict=True):
        assert any(name in note and reason in note for note in table.notes)


def test_gray_pictures_get_one_channel_and_large_ones_shrink(tmp_path):
    column = read(bars_folder(tmp_path, 6, (96, 128))).column("picture")
    assert (column.image_shape, column.values.dtype) == ((48, 64), np.uint8)


def test_folders_named_train_and_test_are_the_parts(tmp_path):
    bars_folder(tmp_path / "train", 30), bars_folder(tmp_path / "Test", 9, seed=1)
    dataset = prepare(table := read(tmp_path), DataSettings(), ("class",))
    assert {table.column("file").cell(row)[:5] for row in dataset.test.rows} == {"Test/"}
    assert (len(dataset.test), table.column("class").labels) == (9, CLASSES)


def test_copies_stay_in_one_part_even_when_resized_or_saved_again(tmp_path):
    for index, small in enumerate(bars(40, (8, 8, 3))[0]):
        picture = Image.fromarray(small).resize((96, 96), Image.Resampling.BICUBIC)
        for name, side in (
            (f"{index % 2}/{index}.png", 96),
            (f"{index % 2}/{index}.jpg", 96),
            (f"2/{index}.png", 150),
        ):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            picture.resize((side, side)).save(tmp_path / name)
    table = read(tmp_path)
    numbers = np.array([name[2:-4] for name in table.column("file").labels])
    parts = prepare(table, DataSettings(), ("class",)).split.parts
    assert len(set(zip(numbers, parts, strict=True))) == len(set(table.originals)) == 40


def test_what_is_no_folder_of_classes_says_what_to_do(folder):
    with pytest.raises(DataError, match="subfolder for each class"):
        read(folder / "flat")
    with pytest.raises(DataError, match="It is one picture"):
        read(folder / "flat" / "000.png")


def test_a_link_survives_a_move_and_a_stray_file_but_not_another_picture(folder, tmp_path):
    source, table = link_table(TableFile(path=str(folder)))
    moved = source.replace(path=str(shutil.move(folder, tmp_path / "elsewhere")))
    (tmp_path / "elsewhere" / "flat" / "Thumbs.db").write_text("x")
    assert linked_table(moved, {}).digest == table.digest
    Image.fromarray(RAMP).save(tmp_path / "elsewhere" / "flat" / "000.png")
    with pytest.raises(TableChanged, match="folder elsewhere has changed"):
        linked_table(moved, {})


@pytest.mark.parametrize("members", [1, 3])
def test_pictures_kept_as_bytes_train_to_the_same_bits(folder, monkeypatch, members):
    as_floats = talweg.train(folder, epochs=2, members=members)
    monkeypatch.setattr(compact_rows, "MOST_AS_FLOATS", 0)
    assert isinstance(
        prepare(read(folder), DataSettings(), ("class",)).train.inputs, compact_rows.ByteRows
    )
    as_bytes = talweg.train(folder, epochs=2, members=members)
    assert as_bytes.scores() == as_floats.scores()
    assert as_bytes.predict(folder).equals(as_floats.predict(folder))


def test_the_default_learns_a_folder_and_reads_new_pictures(tmp_path):
    network = talweg.train(bars_folder(tmp_path / "old", 150), epochs=12)
    assert "convolution" in {node.op.kind for node in network.graph.nodes}
    answers = network.predict(new := bars_folder(tmp_path / "new", 30, seed=1))
    assert (answers["prediction"] == np.repeat(CLASSES, 10)).mean() > 0.9
    assert (
        network.predict(new / "upright" / "002.png")["prediction"][0] == answers["prediction"][20]
    )


def test_a_digit_at_another_size_is_read_as_the_training_digits_are(tmp_path):
    network, table = talweg.train("digits", epochs=3), load(talweg.data.Bundled(name="digits"))
    shades = table.column("X").values[5].reshape(8, 8)
    Image.fromarray((shades * 15.9).astype(np.uint8)).resize((80, 80), 0).save(tmp_path / "a.png")
    assert (
        network.predict(tmp_path / "a.png")["prediction"][0]
        == network.predict(shades)["prediction"][0]
    )


def test_a_class_on_another_background_is_predicted_as_it_was_trained(tmp_path):
    for index, picture in enumerate(bars(150, (12, 12))[0]):
        ink, name = 255 * (picture > 100), "night" if index < 10 else "day"
        (tmp_path / name).mkdir(exist_ok=True)
        pixels = ink if name == "night" else 255 - ink
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name / f"{index}.png")
    answers = talweg.train(tmp_path, hidden=8, epochs=60).predict(tmp_path)
    assert answers["prediction"].tolist() == ["day"] * 140 + ["night"] * 10


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
def test_a_thin_stroke_on_a_transparent_background_stays_visible(folder, ink, ground):
    pixels = np.zeros((600, 800, 4), np.uint8)
    pixels[300:303] = ink, ink, ink, 255
    Image.fromarray(pixels).save(folder / "flat" / "a.png")
    found = picture_of(read(folder), "flat/a.png").astype(int)
    assert (found[0] == ground).all()
    assert np.abs(found - ground).max() > 5


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("u2", 0, 4095), ("u2", 30000, 31000), ("i4", -900, 10**6), ("f4", -1, 1), ("f4", 0, 0.01)],
)
def test_deep_pictures_share_their_whole_range_when_predicting_too(tmp_path, dtype, low, high):
    for index in range(12):
        shades = RAMP / RAMP.max() * (1 + index % 2) / 2
        (own := tmp_path / ("dim", "bright")[index % 2]).mkdir(exist_ok=True)
        Image.fromarray((low + shades * (high - low)).astype(dtype)).save(own / f"{index}.tif")
    table = read(tmp_path)
    for name, white in (("dim/0.tif", 127.5), ("bright/1.tif", 255)):
        np.testing.assert_allclose(picture_of(table, name), RAMP / RAMP.max() * white, atol=1)
    encoder = prepare(table, DataSettings(), ("class",)).encoder
    alone = load_for(encoder, TableFile(path=str(tmp_path / "dim" / "0.tif")))
    assert np.array_equal(picture_of(alone, "0.tif"), picture_of(table, "dim/0.tif"))


@pytest.mark.parametrize(
    ("places", "tested", "skipped"),
    [
        (["seg_train", "seg_test"], "seg_test", []),
        (["seg_train/seg_train", "seg_test/seg_test"], "seg_test/seg_test", ["seg_pred/seg_pred"]),
        (["train", "test"], "test", ["predict"]),
        (["train"], None, ["test"]),
        (["lernen", "prüfen"], "prüfen", []),
        (["train", "val", "test"], "test", []),
        (["all/data/train", "all/data/valid"], "all/data/valid", ["all/data/sample/train/flat"]),
        (["wrapper"], None, []),
    ],
)
def test_a_split_is_told_by_its_structure(tmp_path, places, tested, skipped):
    for seed, place in enumerate(places):
        bars_folder(tmp_path / place, 6 if seed else 12, seed=seed)
    for place in (*skipped, f"{places[0]}/flat/.thumbnails", f"{places[0]}/__MACOSX"):
        (tmp_path / place).mkdir(parents=True)
        Image.fromarray(RAMP).save(tmp_path / place / "a.png")
    table = read(tmp_path)
    assert (table.rows, table.column("class").labels) == (6 + 6 * len(places), CLASSES)
    tests = table.column("file").labels[table.test_start or table.rows :]
    assert [name.rsplit("/", 2)[0] for name in tests] == ([tested] * 6 if tested else [])
    assert all(any(place in note for note in table.notes) for place in skipped)


@pytest.mark.parametrize("inner", [("train", "test"), ("{}1", "{}2"), ("indoor", "outdoor")])
def test_classes_with_subfolders_of_their_own_stay_classes(tmp_path, inner):
    for name in ("cat", "dog"):
        for place in inner:
            (own := tmp_path / name / place.format(name)).mkdir(parents=True)
            Image.fromarray(RAMP).save(own / "a.png")
    assert read(tmp_path).column("class").labels == ("cat", "dog")


def test_a_class_may_be_called_train(tmp_path):
    for place in ("bus", "car", "train/steam", "train/electric"):
        (tmp_path / place).mkdir(parents=True)
        Image.fromarray(RAMP).save(tmp_path / place / "a.png")
    assert read(tmp_path).column("class").labels == ("bus", "car", "train")


def test_a_pixel_that_stands_for_no_data_flattens_no_picture(tmp_path):
    for index, values in enumerate(np.random.default_rng(0).uniform(-1, 1, (6, 16, 16))):
        values[0, 0] = -9999
        (folder := tmp_path / "ab"[index % 2]).mkdir(exist_ok=True)
        Image.fromarray(values.astype(np.float32)).save(folder / f"{index}.tif")
    assert read(tmp_path).column("picture").values.std() > 60


def test_a_class_is_one_whichever_way_its_accent_is_stored(tmp_path):
    for place in ("train/café", "train/tea", "test/cafe\u0301", "test/Tea"):
        (tmp_path / place).mkdir(parents=True)
        Image.fromarray(RAMP).save(tmp_path / place / "a.png")
    assert read(tmp_path).column("class").labels == ("café", "tea")


@pytest.mark.parametrize(
    "exif",
    [
        b"Exif\0\0MM\0*\0\0",
        b"Exif\0\0no TIFF header",
        b"Exif\0\0MM\0*\0\0\0\x08\0\x02\x01\x12\0\x03\0\0\0\x01\0\x01\0\0\xff\xff",
    ],
)
@pytest.mark.parametrize("name", ["000.jpg", "000.png", "000.webp"])
def test_bad_exif_data_costs_no_picture(folder, exif, name):
    Image.fromarray(RAMP).convert("RGB").save(folder / "flat" / name, exif=exif, quality=99)
    np.testing.assert_allclose(picture_of(read(folder), f"flat/{name}")[..., 0], RAMP, atol=6)


def test_a_very_large_jpeg_is_decoded_small(folder):
    Image.new("L", (15_000, 12_000), 200).save(folder / "flat" / "a.jpg")
    assert (picture_of(read(folder), "flat/a.jpg") == 200).all()


def test_for_heic_it_says_what_to_do(folder):
    (folder / "flat" / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(50))
    assert any("a.heic" in note and "as JPEG" in note for note in read(folder).notes)
    with pytest.raises(DataError, match=r"HEIC.*as JPEG"):
        read(folder / "flat" / "a.heic")


def test_an_export_refuses_pictures_whose_axes_are_in_another_order(tmp_path):
    network = talweg.train(bars_folder(tmp_path / "bars"), epochs=1)
    network.export(tmp_path / "model.py", "numpy")
    predict, pictures = runpy.run_path(tmp_path / "model.py")["predict"], np.zeros((2, 12, 12, 3))
    assert len(predict(pictures)["prediction"]) == 2
    with pytest.raises(ValueError, match="12, 12, 3"):
        predict(np.moveaxis(pictures, 3, 1))
    with pytest.raises(talweg.TalwegError, match="12"):
        network.predict(np.moveaxis(pictures, 3, 1))
