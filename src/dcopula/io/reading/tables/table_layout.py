"""Finds from a few of a table's lines what separates its cells, and where its names and values are."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from dcopula._labels.written_dates import looks_like_date
from dcopula.io.reading.tables.cell_kinds import Kind, count_values, kind_of, number_in
from dcopula.io.reading.tables.headings import TIME_ROLES, loosely, role_of

#: A spreadsheet's errors, and labels such as #12, start no comment.
COMMENT = r"(?:#(?!\d|N/A|NV|[A-Z/0]+[!?])|%|//|```)"
#: Columns of a fixed width may leave no space, as in -999.9-999.9.
RUN_TOGETHER = re.compile(rb"(\.\d+)(?=-\d+\.\d)")

_DELIMITERS = "\t;|, "  # in the order of preference; a space stands for any run of spaces and tabs
_SAMPLED_LINES = 100
_SAMPLED_BYTES = 100_000
_MOST_LINES_OF_NOTES = 2000
_COMMENT = re.compile(rf'\s*"?{COMMENT}+')
_WIDTH_OR_RULE = re.compile(r"\d+[sdn]|:?[-=_]+:?")  # as under the names in USGS files, and in Markdown
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%^].*|deg.*|[ymdhs]{2,4}([-.: ][ymdhs]{2,4})+|.*[a-z]-?[123]\b.*"
    r"|[kcfm1]|[mck]m|[hk]?pa|mb(ar)?|in(ch(es)?)?|ft|cfs|pp[mb]|utc|sec|kelvin|celsius|percent|units?",
    re.IGNORECASE,
)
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
    #: The values that the file's notes declare to be missing.
    marks: list[float]
    #: The bytes that hold the rows of values.
    body: slice
    #: The header's line, which comes again where files were joined.
    header: bytes


class _Line(NamedTuple):
    start: int
    text: bytes
    cells: list[str]
    is_comment: bool


class _Shape(NamedTuple):
    """What the rows of values look like under one delimiter."""

    delimiter: str
    rows: list[list[str]]
    kinds: list[Kind]


def find_layout(text: bytes, url: str, wanted: Sequence[str], decimal: str | None) -> Layout:
    """`wanted` are names of columns, which help to tell the header from a title."""
    sample = _sample(text)
    shapes = [shape for delimiter in _DELIMITERS if (shape := _shape(sample, delimiter))]
    if not shapes:
        raise ValueError(f"{url} has no row with two numbers, or with a date and a number.")
    most = max(len(shape.rows) for shape in shapes)
    tops = [(shape, *_top(text, shape, wanted)) for shape in shapes if 2 * len(shape.rows) > most]
    shape, header, below, start = max(tops, key=lambda top: _fit_of_header(top[0], top[1]))
    stop = _end_of_values(text, shape, start)
    names = _names(header, shape) if header else None
    units = next((_units(line, shape) for line in below if _is_units(line)), [])
    marks = _declared_marks(text[:start], text[stop:], is_bare=header is None)
    shape = _with_dotted_months(shape, names or [])
    decimal = decimal or _decimal_mark(shape, text)
    repeated = header.text if header else b""
    return Layout(shape.delimiter, decimal, names, units, shape.kinds, marks, slice(start, stop), repeated)


def split_cells(line: bytes, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = b" ".join(RUN_TOGETHER.sub(rb"\1 ", line).split())
    text = line[: csv.field_size_limit() if b'"' in line else None].decode(errors="replace")
    cells = text.split(delimiter)
    if '"' in text:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _line(text: bytes, start: int, delimiter: str) -> _Line:
    whole = text[start : text.index(b"\n", start)]
    comment = _COMMENT.match(whole[:80].decode(errors="replace"))
    shown = whole.replace(comment[0].strip(' \t"').encode(), b"", 1) if comment else whole
    return _Line(start, whole, split_cells(shown, delimiter), bool(comment))


def _lines_down(text: bytes, delimiter: str) -> Iterator[_Line]:
    start = 0
    while start < len(text):
        yield (line := _line(text, start, delimiter))
        start += len(line.text) + 1


def _start_of_line(text: bytes, position: int) -> int:
    return text.rfind(b"\n", 0, position) + 1


def _sample(text: bytes) -> list[bytes]:
    """Lines from all over the file, so that notes of any length are outvoted. Fewer if they are long."""
    middle = _start_of_line(text, len(text) // 2)
    length = text.find(b"\n", middle) - middle
    count = max(10, min(_SAMPLED_LINES, _SAMPLED_BYTES // max(length, 1)))
    starts = {_start_of_line(text, len(text) * k // count) for k in range(count) if text}
    lines = (text[start : text.index(b"\n", start)] for start in sorted(starts))
    return [line for line in lines if not _COMMENT.match(line[:80].decode(errors="replace"))]


def _shape(sample: list[bytes], delimiter: str) -> _Shape | None:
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
    return _Shape(delimiter, rows, kinds) if {"date", "number"} & set(kinds) else None


def _is_record(line: _Line, shape: _Shape) -> bool:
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


def _has_values(line: _Line, shape: _Shape) -> bool:
    """Whether a row has a number or a date in a column of such."""
    pairs = zip(map(kind_of, line.cells), shape.kinds, strict=False)
    return not line.is_comment and any(own == usual and own in ("number", "date") for own, usual in pairs)


def _top(text: bytes, shape: _Shape, wanted: Sequence[str]) -> tuple[_Line | None, list[_Line], int]:
    """The header, the rows between it and the values, and the byte at which those start."""
    lines = (
        line for line in islice(_lines_down(text, shape.delimiter), _MOST_LINES_OF_NOTES) if any(line.cells)
    )
    above: list[_Line] = []
    start = len(text)
    for line, following in pairwise(_and_last_again(lines)):
        # Values that are followed by names describe the file, as a station's position does.
        if _is_record(line, shape) and not _is_new_header(following, above, shape):
            start = line.start
            break
        above.append(line)
    header = _header(above, shape, wanted)
    below = [line for line in above if header and line.start > header.start]
    # A row with a stray word belongs to the values, where it gets its error.
    strays = (line.start for line in below if _has_values(line, shape) and not _describes_columns(line))
    start = next(strays, start)
    return header, [line for line in below if line.start < start], start


def _and_last_again(lines: Iterator[_Line]) -> Iterator[_Line]:
    line = None
    for line in lines:
        yield line
    if line:
        yield line


def _is_new_header(line: _Line, above: list[_Line], shape: _Shape) -> bool:
    words = sum(kind_of(cell) == "word" for cell in line.cells)
    is_new = all(line.cells != earlier.cells for earlier in above)
    return words >= len(shape.kinds) and is_new and not line.is_comment


def _is_units(line: _Line) -> bool:
    filled = [cell for cell in line.cells if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell) or _WIDTH_OR_RULE.fullmatch(cell)) for cell in filled) >= len(
        filled
    )


def _describes_columns(line: _Line) -> bool:
    return _is_units(line) or role_of(line.cells[0]) in ("lat", "lon", "elevation")


def _header(above: list[_Line], shape: _Shape, wanted: Sequence[str]) -> _Line | None:
    """Of the rows above the values, the one that looks most like names. The others are titles or units."""

    def may_be_header(k: int) -> bool:
        line = above[k]
        filled = [cell for cell in line.cells if cell]
        if len(line.cells) < 2 or len(filled) < 1 + bool(line.cells[0]):
            return False
        if not count_values(filled):
            return _fit_of_header(shape, line) > 0 or (k == len(above) - 1 and not line.is_comment)
        # Stations' numbers, years and dates may be names too, but then no other names follow.
        are_labels = all(kind_of(cell) != "number" or cell.isdigit() for cell in filled)
        is_last = all(
            _describes_columns(each) or not any(each.cells[1:]) or each.is_comment for each in above[k + 1 :]
        )
        return are_labels and is_last and _fit_of_header(shape, line) == 2

    def likeness(line: _Line) -> tuple[int, ...]:
        return (
            bool(wanted) and {*map(loosely, wanted)} <= {*map(loosely, line.cells)},
            _fit_of_header(shape, line) > 0,
            not _is_units(line),
            any(role_of(cell) in TIME_ROLES for cell in line.cells) and _fit_of_header(shape, line) == 2,
            not line.is_comment,
            not count_values(line.cells),
            min(sum(map(bool, line.cells)), len(shape.kinds) - 1),
            -line.start if _is_units(line) else line.start,
        )

    return max((above[k] for k in range(len(above)) if may_be_header(k)), key=likeness, default=None)


def _fit_of_header(shape: _Shape, header: _Line | None) -> int:
    """2 with a name for each column, 1 if only one is lacking, and otherwise 0."""
    if header is None:
        return 0
    cells, width = _header_cells(header, shape), len(shape.kinds)
    used = max(k + 1 for k, kind in enumerate(shape.kinds) if kind != "missing")
    if len(cells) >= used and not any(cells[width:]):
        return 2
    return int(len(cells) == width - 1)


def _header_cells(line: _Line, shape: _Shape) -> list[str]:
    """Between aligned columns, a name may hold single spaces."""
    if shape.delimiter == " " and len(line.cells) > len(shape.kinds) and not line.is_comment:
        apart = re.split(r"\s{2,}|\t", line.text.decode(errors="replace").strip())
        return apart if len(apart) == len(shape.kinds) else line.cells
    return line.cells


def _names(header: _Line, shape: _Shape) -> list[str]:
    names = _header_cells(header, shape)
    # R gives its row names no heading. Between commas, the extra cell is more likely a number's decimals.
    if _fit_of_header(shape, header) == 1 and shape.delimiter != ",":
        return ["", *names]
    return names


def _units(line: _Line, shape: _Shape) -> list[str]:
    cells = _header_cells(line, shape)
    # Between spaces, a column without a unit would shift the others.
    if shape.delimiter == " " and len(cells) != len(shape.kinds):
        return []
    return [
        "" if _WIDTH_OR_RULE.fullmatch(cell) else re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in cells
    ]


def _end_of_values(text: bytes, shape: _Shape, start: int) -> int:
    """The byte at which the notes under the table start."""
    stop = len(text)
    while stop > start:
        line = _line(text, _start_of_line(text, stop - 1), shape.delimiter)
        kinds = [kind_of(cell) for cell in line.cells]
        is_whole = len(kinds) == len(shape.kinds) or (shape.delimiter != " " and len(kinds) > 1)
        if _has_values(line, shape) and (is_whole or ("word" not in kinds and len(kinds) > 1)):
            break
        stop = line.start
    return stop


def _declared_marks(top: bytes, bottom: bytes, is_bare: bool) -> list[float]:
    marks = _DECLARED_MARK.findall((top + bottom).decode(errors="replace"))
    # NOAA PSL's indices have their first and last year above the values, and their mark alone under them.
    if is_bare and re.fullmatch(rb"\s*\d{4}\s+\d{4}\s*", top):
        marks += re.findall(r"\A\s*(-?\d+\.?\d*)\s", bottom.decode(errors="replace"))
    return [float(mark) for mark in marks]


def _with_dotted_months(shape: _Shape, names: list[str]) -> _Shape:
    """01.2000 is a number, unless its heading says that it is a date."""
    kinds = list(shape.kinds)
    for k, (name, *cells) in enumerate(zip(names, *shape.rows[-5:], strict=False)):
        if k < len(kinds) and role_of(name) in ("date", "month") and all(map(looks_like_date, cells)):
            kinds[k] = "date"
    return shape._replace(kinds=kinds)


def _decimal_mark(shape: _Shape, text: bytes) -> str | None:
    """The mark under which most cells are numbers. 1,234 alone could be either."""
    cells = (
        cell for row in shape.rows for cell, kind in zip(row, shape.kinds, strict=False) if kind == "number"
    )
    marked = [cell for cell in cells if ("," in cell or "." in cell) and kind_of(cell) == "number"][:500]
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
