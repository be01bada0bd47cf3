"""Finds from a few of a table's lines what separates its cells, and where its names and values are."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from dcopula._labels.written_dates import looks_like_date
from dcopula.io.reading.tables.cell_kinds import Kind, kind_of, number_in
from dcopula.io.reading.tables.headings import role_of
from dcopula.io.reading.tables.table_header import (
    find_top,
    fit_of_header,
    is_units,
    names_in,
    told_apart,
    units_in,
)
from dcopula.io.reading.tables.table_lines import (
    Line,
    Shape,
    has_values,
    is_record,
    line_at,
    sampled_lines,
    shape_of,
    start_of_line,
)

_DELIMITERS = "\t;|, "  # in the order of preference; a space stands for any run of spaces and tabs
_DECLARED_MARK = re.compile(
    r"(?:missing|no.?data|fill.?value)[^\d\n]{0,120}?(-99+(?:\.\d+)?|999+(?:\.\d+)?)(?!\d)", re.IGNORECASE
)


class Layout(NamedTuple):
    delimiter: str
    #: None if no number that was looked at has one.
    decimal: str | None
    #: None if the table has no header.
    names: list[str] | None
    units: list[str]
    #: What most cells of each column hold.
    kinds: list[Kind]
    #: The characters of the longest date that was looked at.
    date_length: int
    #: The values that the file's notes declare to be missing.
    marks: list[float]
    #: The bytes that hold the rows of values.
    body: slice
    #: The header's line, which comes again where files were joined.
    header: bytes


def find_layout(text: bytes, url: str, wanted: Sequence[str], decimal: str | None) -> Layout:
    """`wanted` are names of columns, which help to tell the header from a title."""
    sample = sampled_lines(text)
    shapes = [shape for delimiter in _DELIMITERS if (shape := shape_of(sample, delimiter))]
    if not shapes:
        raise ValueError(f"{url} has no row with two numbers, or with a date and a number.")
    most = max(len(shape.rows) for shape in shapes)
    tops = [(shape, *find_top(text, shape, wanted)) for shape in shapes if 2 * len(shape.rows) > most]
    shape, header, above, start = max(tops, key=lambda top: fit_of_header(top[0], top[1]))
    stop = _end_of_values(text, shape, start)
    names = told_apart(names_in(header, shape), header, above) if header else None
    below = [line for line in above if header and line.start > header.start]
    units = next((units_in(line, shape) for line in below if is_units(line)), [])
    marks = _declared_marks(text[:start], text[stop:], is_bare=header is None)
    shape = _with_dotted_months(shape, names or [])
    decimal = decimal or _decimal_mark(shape, text)
    repeated = header.text if header else b""
    dated = [k for k, kind in enumerate(shape.kinds) if kind == "date"]
    length = max((len(cell) for row in shape.rows for k in dated for cell in row[k : k + 1]), default=0)
    return Layout(
        shape.delimiter, decimal, names, units, shape.kinds, length, marks, slice(start, stop), repeated
    )


def _end_of_values(text: bytes, shape: Shape, start: int) -> int:
    """The byte at which the notes under the table start."""
    stop = len(text)
    while stop > start:
        line = line_at(text, start_of_line(text, stop - 1), shape.delimiter)
        if (
            has_values(line, shape)
            and len(line.cells) > 1
            and (shape.delimiter != " " or _is_last_row(text, line, shape))
        ):
            break
        stop = line.start
    return stop


def _is_last_row(text: bytes, line: Line, shape: Shape) -> bool:
    """Spaces also split notes into cells, and some of those are numbers."""
    width = len(shape.kinds)
    fitting = sum(
        kind_of(cell) in (usual, "missing") for cell, usual in zip(line.cells, shape.kinds, strict=False)
    )
    if len(line.cells) >= width:
        return 2 * fitting > width or len(line.cells) == width == 2 * fitting
    before = line_at(text, start_of_line(text, max(line.start - 1, 0)), " ")
    return 2 * fitting > len(line.cells) and is_record(before, shape)


def _declared_marks(top: bytes, bottom: bytes, is_bare: bool) -> list[float]:
    marks = _DECLARED_MARK.findall((top + bottom).decode(errors="replace"))
    # NOAA PSL's indices have their first and last year above the values, and their mark alone under them.
    if is_bare and re.fullmatch(rb"\s*\d{4}\s+\d{4}\s*", top):
        marks += re.findall(r"\A\s*(-?\d+\.?\d*)\s", bottom.decode(errors="replace"))
    return [float(mark) for mark in marks]


def _with_dotted_months(shape: Shape, names: list[str]) -> Shape:
    """01.2000 is a number, unless its heading says that it is a date."""
    kinds = list(shape.kinds)
    for k, (name, *cells) in enumerate(zip(names, *shape.rows[-5:], strict=False)):
        if k < len(kinds) and role_of(name) in ("date", "month") and all(map(looks_like_date, cells)):
            kinds[k] = "date"
    return shape._replace(kinds=kinds)


def _decimal_mark(shape: Shape, text: bytes) -> str | None:
    """The mark under which most cells are numbers. 1,234 alone could be either."""
    cells = (
        cell for row in shape.rows for cell, kind in zip(row, shape.kinds, strict=False) if kind == "number"
    )
    marked = list(
        islice((cell for cell in cells if ("," in cell or "." in cell) and kind_of(cell) == "number"), 300)
    )
    fits = {mark: sum(number_in(cell, mark) is not None for cell in marked) for mark in ".,"}
    if fits["."] == fits[","] == len(marked):
        for cell in marked:
            if "," in cell or shape.delimiter == ";":
                row = text.count(b"\n", 0, text.find(cell.encode())) + 1
                raise ValueError(
                    f"In row {row}, {cell} may have decimals or thousands. "
                    "Give the decimal mark with decimal= (--decimal)."
                )
    return max(fits, key=fits.__getitem__) if marked else None
