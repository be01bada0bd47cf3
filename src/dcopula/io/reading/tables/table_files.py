"""Turns a text file or a workbook into lines of UTF-8."""

import codecs
import io
import zipfile
import zlib
from pathlib import PurePosixPath

import pandas as pd

from dcopula._engine.sources import Source
from dcopula.io.reading.tables.cell_kinds import count_values

MOST_BYTES = 2 * 10**9
MOST_UNPACKED_BYTES = 500 * 10**6  # of a workbook, which is zipped, and far slower to read

_TEXT = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".rdb", ".prn")
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods")
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2"}


def is_table(path: str) -> bool:
    """Whether a file's name ends as a table's does."""
    return _endings(path)[0] in (*_TEXT, *_WORKBOOKS, *_OTHER_WORKBOOKS)


def table_text(source: Source) -> bytes:
    """The table's rows, each ending in a line feed."""
    ending, compression = _endings(source.path)
    if not source.fs.isfile(source.path):
        raise FileNotFoundError(f"No file at {source.url}.")
    if ending in _OTHER_WORKBOOKS:
        raise ValueError(f"{source.url} is a workbook of a kind that is not read. Save it as .xlsx or CSV.")
    text = _contents(source, compression)
    if ending in _WORKBOOKS:
        return _first_sheet(io.BytesIO(text), source.url)
    if b"\0" in text:
        raise ValueError(f"{source.url} is not text in UTF-8. Save it as CSV UTF-8, or as .xlsx.")
    text = text.removeprefix(codecs.BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r", b"" if b"\r\n" in text else b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def _endings(path: str) -> tuple[str, str | None]:
    """The ending that tells the format, and the compression if another follows it."""
    name = PurePosixPath(str(path).lower())
    compression = _COMPRESSIONS.get(name.suffix)
    return (PurePosixPath(name.stem) if compression else name).suffix, compression


def _contents(source: Source, compression: str | None) -> bytes:
    too_large = ValueError(
        f"{source.url} is over {MOST_BYTES / 10**9:g} GB. Split it, or convert it to Zarr or NetCDF."
    )
    if (source.fs.size(source.path) or 0) > MOST_BYTES:
        raise too_large
    try:
        with source.fs.open(source.path, compression=compression) as file:
            contents = file.read(MOST_BYTES + 1 if compression else -1)
    except (EOFError, zlib.error):
        raise OSError(f"{source.url} is damaged or cut short. Copy it again.") from None
    if len(contents) > MOST_BYTES:
        raise too_large
    return contents


def _first_sheet(file: io.BytesIO, url: str) -> bytes:
    """The first sheet that has rows of values, with tabs between the cells. Those before it hold notes."""
    if not zipfile.is_zipfile(file):
        raise ValueError(f"{url} is no whole workbook. Save it again, or name it .csv if it is text.")
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise ValueError(f"{url} unpacks to over {MOST_UNPACKED_BYTES // 10**6} MB. Save it as CSV.")
    with pd.ExcelFile(file, engine="openpyxl") as workbook:
        for name in workbook.sheet_names:
            # pandas gives NaN for a formula's error, such as #N/A.
            sheet = pd.read_excel(workbook, name, header=None, dtype=str, keep_default_na=False).fillna("")
            if sum(count_values(row) > 1 for row in sheet.head(1000).to_numpy().tolist()) > 1:
                one_line = sheet.replace(r"[\r\n]+", " ", regex=True)
                return one_line.to_csv(sep="\t", header=False, index=False, lineterminator="\n").encode()
    return b""
