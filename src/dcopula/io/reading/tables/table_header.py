"""Tells the rows above a table's values apart: titles, names and units."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import pandas as pd

from dcopula.io.reading.tables.cell_kinds import count_values, kind_of
from dcopula.io.reading.tables.headings import loosely, role_of
from dcopula.io.reading.tables.table_lines import Line, Shape, has_values, is_record, lines_down

_MOST_LINES_OF_NOTES = 2000
_WIDTH_OR_RULE = re.compile(r"\d+[sdn]|:?[-=_]+:?")  # as under the names in USGS files, and in Markdown
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%^].*|deg.*|[ymdhs]{2,4}([-.: ][ymdhs]{2,4})+|.*[a-z]-?[123]\b.*"
    r"|[kcfm1]|[mck]m|[hk]?pa|mb(ar)?|in(ch(es)?)?|ft|cfs|pp[mb]|utc|sec|kelvin|celsius|percent|units?",
    re.IGNORECASE,
)


def find_top(text: bytes, shape: Shape, wanted: Sequence[str]) -> tuple[Line | None, list[Line], int]:
    """The header, all rows above the values, and the byte at which those start."""
    lines = (
        line for line in islice(lines_down(text, shape.delimiter), _MOST_LINES_OF_NOTES) if any(line.cells)
    )
    above: list[Line] = []
    start = len(text)
    for line, following in pairwise(_and_last_again(lines)):
        # Values that are followed by names describe the file, as a station's position does.
        if is_record(line, shape) and not _is_new_header(following, above, shape):
            start = line.start
            break
        above.append(line)
    header = _header(above, shape, wanted)
    below = [line for line in above if header and line.start > header.start]
    # A row with a stray word belongs to the values, where it gets its error.
    strays = (line.start for line in below if has_values(line, shape) and not _describes_columns(line))
    start = next(strays, start)
    return header, [line for line in above if line.start < start], start


def _and_last_again(lines: Iterator[Line]) -> Iterator[Line]:
    line = None
    for line in lines:
        yield line
    if line:
        yield line


def _is_new_header(line: Line, above: list[Line], shape: Shape) -> bool:
    words = sum(kind_of(cell) == "word" for cell in line.cells)
    is_new = all(line.cells != earlier.cells for earlier in above)
    return words >= len(shape.kinds) and is_new and not line.is_comment


def is_units(line: Line) -> bool:
    filled = [cell for cell in line.cells if cell]
    units = sum(bool(_UNIT.fullmatch(cell) or _WIDTH_OR_RULE.fullmatch(cell)) for cell in filled)
    return 2 * units >= len(filled) and not count_values(cell for cell in filled if cell != "1")


def _describes_columns(line: Line) -> bool:
    return is_units(line) or role_of(line.cells[0]) in ("lat", "lon", "elevation")


def _header(above: list[Line], shape: Shape, wanted: Sequence[str]) -> Line | None:
    """Of the rows above the values, the one that looks most like names. The others are titles or units."""

    def may_be_header(k: int) -> bool:
        line = above[k]
        filled = [cell for cell in line.cells if cell]
        if len(line.cells) < 2 or len(filled) < 1 + bool(line.cells[0]):
            return False
        if not count_values(filled):
            return fit_of_header(shape, line) > 0 or (k == len(above) - 1 and not line.is_comment)
        # Stations' numbers, years and dates may be names too, but then no other names follow.
        are_labels = all(kind_of(cell) != "number" or cell.isdigit() for cell in filled)
        is_last = all(
            _describes_columns(each) or not any(each.cells[1:]) or each.is_comment for each in above[k + 1 :]
        )
        return are_labels and is_last and fit_of_header(shape, line) == 2

    def likeness(line: Line) -> tuple[int, ...]:
        """The weightiest sign first. Titles are above the names, and units under them."""
        return (
            bool(wanted) and {*map(loosely, wanted)} <= {*map(loosely, line.cells)},
            fit_of_header(shape, line) > 0,
            not is_units(line),
            _names_the_time(line.cells) and fit_of_header(shape, line) == 2,
            not line.is_comment,
            not count_values(line.cells),
            min(sum(map(bool, line.cells)), len(shape.kinds) - 1),
            -line.start if is_units(line) else line.start,
        )

    return max((above[k] for k in range(len(above)) if may_be_header(k)), key=likeness, default=None)


def _names_the_time(cells: list[str]) -> bool:
    return any(role_of(cell) in ("date", "time", "year") for cell in cells)


def fit_of_header(shape: Shape, header: Line | None) -> int:
    """2 with a name for each column, 1 if only one is lacking, and otherwise 0."""
    if header is None:
        return 0
    cells, width = _header_cells(header, shape), len(shape.kinds)
    used = max(k + 1 for k, kind in enumerate(shape.kinds) if kind != "missing")
    if len(cells) >= used and not any(cells[width:]):
        return 2
    return int(len(cells) == width - 1)


def _header_cells(line: Line, shape: Shape) -> list[str]:
    """Between aligned columns, a name may hold single spaces."""
    if shape.delimiter == " " and len(line.cells) > len(shape.kinds) and not line.is_comment:
        apart = re.split(r"\s{2,}|\t", line.text.decode(errors="replace").strip())
        return apart if len(apart) == len(shape.kinds) else line.cells
    return line.cells


def names_in(header: Line, shape: Shape) -> list[str]:
    names = _header_cells(header, shape)
    # R gives its row names no heading. Between commas, the extra cell is more likely a number's decimals.
    if fit_of_header(shape, header) == 1 and shape.delimiter != ",":
        return ["", *names]
    return names


def told_apart(names: list[str], header: Line, above: list[Line]) -> list[str]:
    """Where names come twice, the header may have two rows: "Oslo" over "rain" gives "Oslo rain"."""
    if len(set(filter(None, names))) == len(list(filter(None, names))):
        return names
    at = above.index(header)
    for upper, lower in pairwise(above[max(at - 1, 0) : at + 2]):
        # A merged cell is empty but for its first column.
        groups = pd.Series([None, *upper.cells[1:]], dtype="string").replace("", None).ffill().fillna("")
        joined = [f"{group} {cell}".strip() for group, cell in zip(groups, lower.cells, strict=False)]
        if len(set(joined)) == len(names):
            return [names[0], *joined[1:]]
    return names


def units_in(line: Line, shape: Shape) -> list[str]:
    cells = _header_cells(line, shape)
    # Between spaces, a column without a unit would shift the others.
    if shape.delimiter == " " and len(cells) != len(shape.kinds):
        return []
    return [
        "" if _WIDTH_OR_RULE.fullmatch(cell) else re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell) for cell in cells
    ]
