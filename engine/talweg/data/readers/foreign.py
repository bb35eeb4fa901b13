"""Formats that Talweg knows by their first bytes and does not read, and what to do with each."""

import re

from talweg.errors import DataError

_SAVE = "Save or export the table from there as CSV, xlsx or Parquet."
_UNPACK = "Unpack it, and open the table inside."
_OPEN = "Open a table instead: CSV, xlsx, Parquet, JSON, Stata or ARFF."
_WORD_OR_POWERPOINT = rb"(?=PK).*PK\x03\x04.{26}(word|ppt)/(media/image|[\w/.]+\.xml)"
HEIC = rb"\0...ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])"
CONVERT_HEIC = (
    "Export such pictures as JPEG from your photo program. On an iPhone, choose Most Compatible "
    "under Settings, Camera, Formats."
)
_FORMATS = {
    rb"\$FL[23]": ("an SPSS file", "In SPSS, save it as CSV, xlsx or Stata."),
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": ("a SAS file", _SAVE),
    rb"RD[XAB][23]\n|X\n\0\0\0[\x02\x03]": ("an R data file", "In R, save it with write.csv."),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", "In MATLAB, save it with writetable."),
    rb"\x89HDF|CDF[\x01\x02]": ("an HDF5 or NetCDF file", _SAVE),
    rb"SQLite format 3|\0\x01\0\0Standard (Jet|ACE)": ("a database", _SAVE),
    rb"ARROW1|FEA1": ("an Arrow or Feather file", "Save it as Parquet."),
    rb"\x93NUMPY": ("a single NumPy array", "Save it with numpy.savez, as X beside its labels y."),
    rb"\x80[\x02-\x05][\x95}\]c(]": ("a Python pickle, which could run code", _SAVE),
    rb"(\S+( qid:\d+)?( +\d+:[-+.\deE]+)+ *\r?\n)(\S+( qid:\d+)?( +\d+:[-+.\deE]+)* *\r?\n){2}": (
        "a LIBSVM file",
        "Convert it to CSV or ARFF, for example with scikit-learn's load_svmlight_file.",
    ),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0{4}": (
        "a picture in this form",
        "Save it as a PNG or JPEG file of its own.",
    ),
    HEIC: ("a HEIC or AVIF picture", CONVERT_HEIC),
    rb"RIFF|ID3[\x02-\x04]|OggS\0|\0...ftyp": ("a sound, a film or a picture", _OPEN),
    rb"%PDF|\{\\rtf|" + _WORD_OR_POWERPOINT: ("a document", "Copy its table into a spreadsheet."),
    rb"PK\x03\x04.*Index/\w+\.iwa": ("a Numbers or Pages document", _SAVE),
    rb"(?i:(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|meta|head|svg)\b)": (
        "a web page or XML",
        "Open it in a spreadsheet and save it as xlsx. If it was a download, fetch the raw file.",
    ),
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar(\0|  \0)": (
        "a 7z, rar, zstd or tar archive",
        _UNPACK,
    ),
    rb"version https://git-lfs": ("a Git LFS pointer", "Fetch the real file with git lfs pull."),
}


def refuse_foreign(content: bytes) -> None:
    """Raises DataError for a known format that is no table to Talweg."""
    if re.match(rb"(?s)PK\x03\x04.{26}talweg\.json", content):
        raise DataError(f"It is a saved network. {_OPEN}")
    for signature, (name, advice) in _FORMATS.items():
        if re.match(signature, content[:20_000], re.DOTALL):
            is_clock = "LIBSVM" in name and not re.search(
                rb" \d+:\S+ +\d+:| [1-9]:\d\b", content[:20_000]
            )
            if not is_clock:
                raise DataError(f"It is {name}, which Talweg does not read. {advice}")
