"""Reads two columns of numbers from a table, as people and spreadsheets save them."""

import csv
import io
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from dcopula._labels.arguments import listing

MOST_BYTES = 100 * 10**6
MOST_UNPACKED_BYTES = 500 * 10**6  # of a workbook, which is zipped

_MISSING = {"", "na", "nan", "n/a", "#n/a", "null", "none"}
_LINES_TO_LOOK_AT = 200
_NO_ROWS = ("# ", "```")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|summe|gesamt|mittelwert|moyenne):?")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|[-+]?inf", re.ASCII)


#: By decimal mark.
_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class Columns(NamedTuple):
    names: list[str]
    x: np.ndarray
    y: np.ndarray


class _Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]


def read_columns(path: str, x: str | None, y: str | None, decimal: str | None = None) -> Columns:
    """The columns named `x` and `y`, which may be left out if the table has just two of numbers."""
    file = Path(path)
    if not file.is_file():
        raise FileNotFoundError(f"No file at {path}.")
    if file.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is over {MOST_BYTES // 10**6} MB. Read it with pandas, and call dc.fit.")
    rows, delimiter = _rows(file)
    names, body = _split_header(rows, [name for name in (x, y) if name], path)
    chosen = _choose(names, body, x, y, path)
    cells = [[_tidy(row.cells[k]) if k < len(row.cells) else "" for row in body] for k in chosen]
    decimal = decimal or _decimal_mark(cells, body, delimiter)
    values = [_numbers(column, body, names[k], decimal) for column, k in zip(cells, chosen, strict=True)]
    _refuse_summaries(body, values, path)
    return Columns([names[k] for k in chosen], *values)


def _rows(file: Path) -> tuple[list[_Row], str | None]:
    """The rows that are not empty, and what separates their cells; None in a workbook."""
    if file.suffix.lower() == ".xlsx":
        numbered, delimiter = enumerate(_sheet(file), 1), None
    else:
        # Only the names can hold more than ASCII, so another code page costs no number.
        text = file.read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise ValueError(f"{file} is not text in UTF-8. Save it as CSV UTF-8, or as .xlsx.")
        head = text[:100_000].splitlines()[:_LINES_TO_LOOK_AT]
        delimiter = max("\t;,| ", key=lambda candidate: _evenness(head, candidate))
        numbered = enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1)
    stripped = (_Row(number, [cell.strip() for cell in cells]) for number, cells in numbered)
    return [row for row in stripped if any(row.cells) and not row.cells[0].startswith(_NO_ROWS)], delimiter


def _sheet(file: Path) -> list[list[str]]:
    """The first sheet that has numbers. Those before it hold notes."""
    if not zipfile.is_zipfile(file):
        raise ValueError(f"{file} is no whole workbook. Save it again, or name it .csv if it is text.")
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise ValueError(
                f"{file} unpacks to over {MOST_UNPACKED_BYTES // 10**6} MB. Save the two columns as CSV."
            )
    with pd.ExcelFile(file, engine="openpyxl") as workbook:
        for name in workbook.sheet_names:
            # pandas gives NaN for a formula's error, such as #N/A.
            sheet = pd.read_excel(workbook, name, header=None, dtype=str, keep_default_na=False).fillna("")
            rows = sheet.to_numpy().tolist()
            if any(_count_numbers(row) > 1 for row in rows):
                return rows
    return []


def _evenness(lines: list[str], delimiter: str) -> tuple[bool, bool, int]:
    """Whether a delimiter gives rows of numbers, whether it is no space, and how many it makes alike."""
    rows = [row for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if len(row) > 1]
    widths = Counter(map(len, rows))
    return any(_count_numbers(row) > 1 for row in rows), delimiter != " ", max(widths.values(), default=0)


def _tidy(cell: str) -> str:
    return cell.strip().lower().replace("−", "-").replace("\xa0", " ").replace("\u202f", " ")


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(_tidy(cell)) for pattern in _NUMBER.values())


def _count_numbers(cells: list[str]) -> int:
    return sum(map(_is_number, cells))


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _split_header(rows: list[_Row], wanted: list[str], path: str) -> tuple[list[str], list[_Row]]:
    """The columns' names, and the rows under them. Any rows above are a title."""
    top = rows[:_LINES_TO_LOOK_AT]
    first = next((k for k, row in enumerate(rows) if _count_numbers(row.cells) > 1), None)
    if first is None:
        raise ValueError(f"{path} has no row with two numbers, and a copula needs two columns of them.")
    width = Counter(len(row.cells) for row in rows[first : first + _LINES_TO_LOOK_AT]).most_common(1)[0][0]
    named = [
        k
        for k, row in enumerate(top[: first + 1])
        if wanted and {*map(_key, wanted)} <= {*map(_key, row.cells)}
    ]
    filled = {
        k: sum(_tidy(cell) not in _MISSING for cell in row.cells)
        for k, row in enumerate(top[:first])
        if len(row.cells) >= width - 1 and not _count_numbers(row.cells)
    }
    header = (
        named[0] if named else max((k for k in filled if filled[k] > 1), key=filled.__getitem__, default=None)
    )
    if header is None:
        start = next(k for k, row in enumerate(rows) if len(row.cells) == width and _count_numbers(row.cells))
        return [f"column {k + 1}" for k in range(width)], rows[start:]
    names = rows[header].cells
    if len(names) == width - 1 and any(row.cells[-1] for row in rows[header + 1 :]):
        names = ["", *names]  # R gives its row names no heading
    for row in rows[header + 1 :]:
        if any(row.cells[len(names) :]):
            raise ValueError(
                f"Row {row.number} of {path} has {len(row.cells)} cells under {len(names)} names. "
                "If its numbers have decimal commas, save it with semicolons between the cells."
            )
    return names, rows[header + 1 :]


def _choose(names: list[str], body: list[_Row], x: str | None, y: str | None, path: str) -> list[int]:
    chosen = []
    for option, name in (("--x", x), ("--y", y)):
        found = [k for k, own in enumerate(names) if name and own == name]
        found = found or [k for k, own in enumerate(names) if name and _key(own) == _key(name)]
        if name and len(found) != 1:
            raise ValueError(
                f'{path} has {len(found) or "no"} columns named "{name}". '
                f"It has: {listing(filter(None, names))}. Choose one with {option}."
            )
        chosen += found or [-1]
    if -1 in chosen:
        numeric = [k for k, name in enumerate(names) if name and _is_numeric(body, k)]
        others = [k for k in numeric if k not in chosen]
        if len(others) != chosen.count(-1):
            text = [name for k, name in enumerate(names) if name and k not in numeric]
            kinds = (
                f"numbers in {listing(names[k] for k in numeric)}"
                + f", and text in {listing(text)}" * bool(text)
            )
            raise ValueError(f"{path} has {kinds}. Choose two columns of numbers with --x and --y.")
        chosen = [others.pop(0) if k < 0 else k for k in chosen]
    return chosen


def _is_numeric(body: list[_Row], column: int) -> bool:
    cells = (row.cells[column] for row in body[:: len(body) // 1000 + 1] if column < len(row.cells))
    present = [cell for cell in cells if _tidy(cell) not in _MISSING]
    return 2 * _count_numbers(present) > len(present)


def _decimal_mark(columns: list[list[str]], body: list[_Row], delimiter: str | None) -> str:
    """The mark under which most cells are numbers. 1,234 alone could be either."""
    marked = [
        (row, cell)
        for column in columns
        for row, cell in zip(body, column, strict=True)
        if "," in cell or "." in cell
    ]
    fits = {
        mark: sum(bool(pattern.fullmatch(cell)) for _, cell in marked) for mark, pattern in _NUMBER.items()
    }
    if fits["."] == fits[","] == len(marked):
        for row, cell in marked:
            if "," in cell or delimiter == ";":
                raise ValueError(
                    f"In row {row.number}, {cell} may have decimals or thousands. "
                    "Give the decimal mark with --decimal."
                )
    return max(fits, key=fits.__getitem__)


def _numbers(cells: list[str], body: list[_Row], name: str, decimal: str) -> np.ndarray:
    plain = str.maketrans({".": None, ",": None, " ": None, "'": None} | {decimal: "."})
    values = np.full(len(cells), np.nan)
    for k, cell in enumerate(cells):
        if _NUMBER[decimal].fullmatch(cell):
            values[k] = float(cell.translate(plain))
        elif cell not in _MISSING:
            raise ValueError(
                f'Row {body[k].number} has {cell[:40]!r} under "{name}", which is no number. '
                "Mend it, or leave the cell empty if the value is missing."
                + " If the row gives units, remove it."
                * (k == 0)
            )
    return values


def _refuse_summaries(body: list[_Row], columns: list[np.ndarray], path: str) -> None:
    """A row of totals would pass for the most extreme pair, in both columns at once."""
    for k in range(max(len(body) - 5, 1), len(body)):
        # A word that also stands in the first row is a category.
        named = any(_SUMMARY.fullmatch(_key(cell)) and cell not in body[0].cells for cell in body[k].cells)
        summed = k >= 10 and all(_is_sum(column[k], column[:k]) for column in columns)
        if (named or summed) and all(np.isfinite(column[k]) for column in columns):
            raise ValueError(f"Row {body[k].number} of {path} sums up the rows above it. Remove it.")


def _is_sum(value: float, above: np.ndarray) -> bool:
    above = above[np.isfinite(above)]
    return bool(abs(value) > np.abs(above).max(initial=0) and np.isclose(value, above.sum(), rtol=1e-4))
