import csv
import gzip
import hashlib
import io
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talweg.data import TableFile, limits, load
from talweg.data.names import are_tidy
from talweg.data.parsing.text import tidied
from talweg.data.readers import delimited
from talweg.errors import DataError
from talweg.progress import Canceled
from tests.support.workbooks import open_document, workbook

CLEAN = "city,price,count\nZürich,1234.5,3\nNew York,-2.25,1200\nZürich,0.5,7\n"
CELLS = {
    "city": ["Zürich", "New York", "Zürich"],
    "price": [1234.5, -2.25, 0.5],
    "count": [3, 1200, 7],
}
HEADER, BODY = CLEAN.split("\n", 1)
SPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace("New York", '"New York"').replace(",", " "),
    "wide gaps": CLEAN.replace(",", "   "),
    "stray spaces": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "city;price;count\nZürich;1.234,5;3\nNew York;-2,25;1.200\nZürich;,5;7",
    "accounts": f'{HEADER}\nZürich,"$1,234.50",3\nNew York,($2.25),"1,200"\nZürich,$0.50,7',
    "units": f"{HEADER}\nZürich,1234.5 kg,3\nNew York,−2.25 kg,1200\nZürich,0.5 kg,7",
    "letter case": CLEAN.replace("Zürich,0", "ZÜRICH,0"),
    "detached accents": CLEAN.replace("ü", "u\u0308", 1),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "padding": CLEAN.replace("York", "York\0"),
    "title": "Sales, by city\n\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nRows:,3\n" + CLEAN,
    "comments": f"# from, the, shop\n# {HEADER}\n{BODY}# end\n",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "place,sales,sales\n" + CLEAN,
    "row of units": f"{HEADER}\n,CHF,pieces\n{BODY}",
    "empty rows": CLEAN.replace("3\n", "3\n\n,,\n  \n") + ",,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "joined files": CLEAN.replace("3\n", f"3\n{HEADER}\n"),
    "total": CLEAN + "Total,1232.75,1210\n\nSource: the shop\n",
    "arff": "% sales\n@RELATION r\n@attribute city {Zürich,'New York'}\n@attribute 'price' real\n"
    "@attribute count integer\n@data\n% rows\n" + BODY.replace("New York", "'New York'"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_reads_the_same_however_it_is_saved(spelling, read, cells):
    assert cells(read(SPELLINGS[spelling])) == CELLS


@pytest.mark.parametrize("spelling", ["title", "total", "empty rows", "joined files", "units"])
def test_nothing_is_skipped_in_silence(spelling, read):
    assert not read(CLEAN).notes
    assert read(SPELLINGS[spelling]).notes


def test_published_tables(real_data):
    for name, expected in json.loads((real_data / "expected.json").read_text()).items():
        table = load(TableFile(path=str(real_data / name)))
        assert (table.rows, len(table.columns)) == (expected["rows"], expected["columns"]), name
        for position, summary in expected["numbers"].items():
            column = table.columns[int(position) - 1]
            assert column.mean == pytest.approx(summary["mean"], rel=1e-8), (name, position)
            assert column.missing == summary["missing"], (name, position)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2\n3,4\n", ("1", "2"), 2),
        ("a,1\nb,2\nc,3\n", ("1", "2"), 3),
        ("p,x\ne,y\np,y\ne,x\n", ("1", "2"), 4),
        ("kind,cap\ne,y\np,y\n", ("kind", "cap"), 2),
        ("land,2019,2020\nPeru,1,2\nChad,5,3\n", ("land", "2019", "2020"), 2),
        ("0,1,2\n.5,.3,1\n.2,.1,0\n", ("0", "1", "2"), 2),
        ("a,a,,a\n1,2,3,4\n", ("a", "a (2)", "3", "a (3)"), 1),
        ('"a" "b"\n"1" 1.5 "x"\n"2" 2.5 "y"\n', ("1", "a", "b"), 2),
        ("x\n1,5\n2,5\n", ("x",), 2),
    ],
)
def test_headers(content, names, rows, read):
    table = read(content)
    assert (table.names, table.rows) == (names, rows)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows below"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 2 .*separator"),
        ("a,b\n" + "1,2\n" * 2000 + "1,2,3,4\n", "Row 2001 .*separator"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "has 2 cells.*separator"),
        ("x y\n1 2\n3\n444 5\n6 7\n", "Row 2 "),
        ('a,b\n1,"x\n4,5\n', "quote opens"),
        ('a,b\n"1,234",x\n"2,345",y\n', '"1,234".*"decimal"'),
        ("a;b\n1.234;x\n2.345;y\n", '"1.234".*"decimal"'),
        (bytes(100), "no table in a format"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_refusals_name_the_cause(content, message, read):
    with pytest.raises(DataError, match=f"table.csv.*{message}"):
        read(content)


def test_options_settle_what_the_file_does_not(read, cells):
    assert cells(read('a,b\n"1,234",x\n', decimal=","))["a"] == [1.234]
    assert cells(read('a,b\n"1,234",x\n', decimal="."))["a"] == [1234]
    assert cells(read("a;b\n-200,0;?\n1,5;x\n", missing=("-200",))) == {
        "a": [None, 1.5],
        "b": ["?", "x"],
    }
    assert cells(read("a,b\n01,1\n2,2\n", kinds=(("A", "category"),)))["a"] == ["01", "2"]
    assert read("9,9\n5,7\n1,2\n", skip_rows=1, header=True).names == ("5", "7")
    assert read("a:b\n1:2\n", separator=":").names == ("a", "b")
    assert read("имя,b\n1,2\n".encode("cp1251"), encoding="cp1251").names == ("имя", "b")
    with pytest.raises(DataError, match="no encoding"):
        read(CLEAN, encoding="morse")


def test_workbooks(read, cells):
    content = workbook(
        Notes={"A1": "k", "A2": 1},
        Data={"B1": "Title", "B3": "x", "C3": "y", "B4": 1.234, "C4": "a", "B5": "2,5", "C5": "b"},
    )
    assert cells(read(content)) == {"x": [1.234, 2.5], "y": ["a", "b"]}
    assert cells(read(content, sheet="notes")) == {"k": [1]}
    with pytest.raises(DataError, match='only "Notes", "Data"'):
        read(content, sheet="Other")
    with pytest.raises(DataError, match="limit"):
        read(workbook(Far={"A1": 1, "XFD1048576": 2}))


def test_numbers_typed_as_text_in_a_sheet_settle_each_other(read, cells):
    content = workbook(Data={"A1": "x", "B1": "y", "A2": "2,5", "B2": "1.200"})
    assert cells(read(content)) == {"x": [2.5], "y": [1200]}


def test_limits_also_hold_for_compressed_files(read, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 1_000)
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    with pytest.raises(DataError, match="more than 1,000 cells"):
        read("1,2\n" * 1_000)
    with pytest.raises(DataError, match="once unpacked"):
        read(gzip.compress(b"1" * 40_000))


def test_a_word_far_down_changes_no_other_cell(read):
    numbers = np.random.default_rng(0).normal(size=3_000).tolist()
    content = "x,y\n" + "".join(f"{number},{number}\n" for number in numbers) + "oops,inf\n1,1\n"
    x, y = read(content).columns
    assert (x.kind, x.missing, y.missing) == ("number", 1, 1)
    assert np.array_equal(x.values, y.values, equal_nan=True)
    assert x.values[:-2] == pytest.approx(numbers, rel=1e-12)


def test_files_are_checksummed_and_can_be_canceled(tmp_path):
    source = TableFile(path=str(tmp_path / "sales.csv"))
    with pytest.raises(DataError, match=r"sales\.csv"):
        load(source)
    (tmp_path / "sales.csv").write_bytes(CLEAN.encode())
    shares = []
    assert load(source, shares.append).sha256 == hashlib.sha256(CLEAN.encode()).hexdigest()
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(share):
        if share:
            raise Canceled

    with pytest.raises(Canceled):
        load(source, cancel)


WORDS = st.sampled_from(["plain", "a, b", "x;y", 'say "hi"', "it's", "été", "two words", "a|b"])
NUMBERS = st.integers(-(10**6), 10**6).map(lambda quarters: quarters / 4)


@given(
    rows=st.lists(st.tuples(NUMBERS, WORDS, NUMBERS), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_writes_is_read_back(
    read, cells, rows, separator, mark, quoting, encoding
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow("abc")
    writer.writerows((str(a).replace(".", mark), b, str(c).replace(".", mark)) for a, b, c in rows)
    expected = dict(zip("abc", map(list, zip(*rows, strict=True)), strict=True))
    assert cells(read(text.getvalue().encode(encoding))) == expected


SPARSE = "@relation r\n@attribute x numeric\n@attribute city {'New York', Bern}\n@data\n"


def test_sparse_arff_leaves_out_zeros_and_first_categories(read, cells):
    rows = '{0 1.5, 1 Bern}\n{}\n{ 1 "it\'s, {far}" }\n{0 ?,1 \'New York\'}\n7, "Bern"\n'
    assert cells(read(SPARSE + rows)) == {
        "x": [1.5, 0, 0, None, 7],
        "city": ["Bern", "New York", "it's, {far}", "New York", "Bern"],
    }


@pytest.mark.parametrize("row", ["{2 1}", "{x 1}", "{0 1", "{0}"])
def test_a_faulty_sparse_row_is_named(read, row):
    with pytest.raises(DataError, match=r"Row 2 .*sparse"):
        read(f"{SPARSE}{{0 1}}\n{row}\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_halves_read_as_the_whole_file_does(read, cells, monkeypatch, encoding, separator, end):
    rows = [f'{n / 8},"Zürich {n % 7}",{"?" if n % 9 else n}' for n in range(3_000)]
    content = end.join(["Title", "a,b,c", *rows, "oops,x,1"]).replace(",", separator)
    whole = cells(read(content.encode(encoding)))
    monkeypatch.setattr(delimited, "_PIECE", 0)
    assert cells(read(content.encode(encoding))) == whole
    assert whole["a"] == [*(n / 8 for n in range(3_000)), None]


def test_the_cut_hides_no_fault_and_splits_no_cell(read, cells, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE", 0)
    half = "1,x\n" * 3_000
    found = cells(read(f'a,b\n{half}2,"{"y" * 20}\n3,z"\n{half}'))
    assert (len(found["a"]), found["b"][3_000]) == (6_001, "y" * 20 + " 3,z")
    for shift in range(-4, 5):
        before, after = "1,x\n" * (3_000 + shift), "1,x\n" * (3_000 - shift)
        with pytest.raises(DataError, match=f"Row {3_001 + shift} "):
            read(f"a,b\n{before}1,2,3,4,5\n{after}")


@given(st.lists(st.text(" |ae\t\n\0\xa0\u0301\u200b\ufeff\u2003é", max_size=3), max_size=3))
def test_texts_that_pass_as_tidy_are_tidy(texts):
    assert not are_tidy(texts) or texts == [tidied(text) for text in texts]


@pytest.mark.parametrize(
    ("piece", "limit", "packed"),
    [
        (b"1,2,3,4\n", "CELLS", True),
        (b"1,2,3,4\n", "CELLS", False),
        (b"1,2,3,4\n", "FILE_BYTES", True),
        (b"1,2,3,4,", "LINE", True),
    ],
)
def test_a_refusal_comes_before_memory_is_taken(tmp_path, monkeypatch, piece, limit, packed):
    path, megabyte = tmp_path / "large.csv", piece * 125_000
    path.write_bytes((gzip.compress(megabyte) if packed else megabyte) * 80)
    monkeypatch.setattr(limits, limit, 1_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match="more than 1,000,000"):
            load(TableFile(path=str(path)))
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_repeated_cells_count_toward_the_limit_unless_they_are_empty(read, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_CELLS", 1_000)
    table = read(open_document(3))
    assert (table.rows, len(table.columns), table.columns[0].mean) == (3, 90, 1.5)
    with pytest.raises(DataError, match="1,000 cells in its sheets"):
        read(open_document(12))
