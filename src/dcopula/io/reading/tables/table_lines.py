"""Splits single lines into cells, and learns from a sample what the rows of values look like."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from dcopula.io.reading.tables.cell_kinds import Kind, count_values, kind_of
from dcopula.io.reading.tables.headings import TIME_ROLES, role_of

#: A spreadsheet's errors, and labels such as #12, start no comment.
COMMENT = r"(?:#(?!\d|N/A|NV|[A-Z/0]+[!?])|%|//|```)"
#: Columns of a fixed width may leave no space, as in -999.9-999.9.
RUN_TOGETHER = re.compile(rb"(\.\d+)(?=-\d+\.\d)")
_SAMPLED_LINES = 100
_SAMPLED_BYTES = 100_000
_COMMENT = re.compile(rf'\s*"?{COMMENT}+')
#: A spreadsheet's heading may have line breaks, inside quotes.
_WRAPPED_ROW = re.compile(rb'(?:[^"\n]|(?<![^,;\t\n])"[^"]{1,200}")*+(?=\n)')


class Line(NamedTuple):
    """`start` is its place in the file, in bytes. A comment's cells lack its sign."""

    start: int
    text: bytes
    cells: list[str]
    is_comment: bool


class Shape(NamedTuple):
    """What the rows of values look like under one delimiter."""

    delimiter: str
    rows: list[list[str]]
    kinds: list[Kind]


def split_cells(line: bytes, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = b" ".join(RUN_TOGETHER.sub(rb"\1 ", line).split())
    text = (
        line[: csv.field_size_limit() if b'"' in line else None].decode(errors="replace").replace("\n", " ")
    )
    cells = text.split(delimiter)
    if '"' in text:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def line_at(text: bytes, start: int, delimiter: str) -> Line:
    whole = text[start : text.index(b"\n", start)]
    if whole.count(b'"') % 2 and (wrapped := _WRAPPED_ROW.match(text, start, start + 10_000)):
        whole = wrapped[0]
    comment = _COMMENT.match(whole[:80].decode(errors="replace"))
    shown = whole.replace(comment[0].strip(' \t"').encode(), b"", 1) if comment else whole
    return Line(start, whole, split_cells(shown, delimiter), bool(comment))


def lines_down(text: bytes, delimiter: str) -> Iterator[Line]:
    start = 0
    while start < len(text):
        yield (line := line_at(text, start, delimiter))
        start += len(line.text) + 1


def start_of_line(text: bytes, position: int) -> int:
    return text.rfind(b"\n", 0, position) + 1


def sampled_lines(text: bytes) -> list[bytes]:
    """Lines from all over the file, so that notes of any length are outvoted. Fewer if they are long."""
    middle = start_of_line(text, len(text) // 2)
    length = text.find(b"\n", middle) - middle
    count = max(5, min(_SAMPLED_LINES, _SAMPLED_BYTES // max(length, 1)))
    starts = {start_of_line(text, len(text) * k // count) for k in range(count) if text}
    lines = (text[start : text.index(b"\n", start)] for start in sorted(starts))
    return [line for line in lines if not _COMMENT.match(line[:80].decode(errors="replace"))]


def shape_of(sample: list[bytes], delimiter: str) -> Shape | None:
    split = (
        split_cells(line, delimiter) for line in sample if delimiter == " " or delimiter.encode() in line
    )
    rows = [
        cells for cells in split if count_values(cells) > 1 or "date" in map(kind_of, cells[: len(cells) - 1])
    ]
    if not rows:
        return None
    # Of equally common widths the last counts, as titles come first.
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    kinds: list[Kind] = []
    for column in zip(*(cells for cells in reversed(rows) if len(cells) == width), strict=True):
        present = Counter(kind for kind in map(kind_of, column) if kind != "missing")
        kinds.append(present.most_common(1)[0][0] if present else "missing")
    return Shape(delimiter, rows, kinds) if {"date", "number"} & set(kinds) else None


def is_record(line: Line, shape: Shape) -> bool:
    """Whether a row has its date, or without dates its first number. A header may have numbers elsewhere."""
    key = shape.kinds.index("date" if "date" in shape.kinds else "number")
    kinds = [kind_of(cell) for cell in line.cells]
    if line.is_comment or kinds[key : key + 1] != [shape.kinds[key]]:
        return False
    if shape.kinds[key] == "number" and any(
        role_of(cell) in (*TIME_ROLES, "station", "label") for cell in line.cells[:key]
    ):
        return False
    return len(kinds) >= len(shape.kinds) or (shape.delimiter != " " and shape.kinds[key] == "date")


def has_values(line: Line, shape: Shape) -> bool:
    """Whether a row has a number or a date in a column of such."""
    pairs = zip(map(kind_of, line.cells), shape.kinds, strict=False)
    return not line.is_comment and any(own == usual and own in ("number", "date") for own, usual in pairs)
