"""What one cell of a table holds: a number, a date, a word or nothing."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from dcopula._labels.written_dates import looks_like_date

Kind = Literal["missing", "number", "date", "clock", "word"]

#: In lower case.
_MISSING_WORDS = (
    *("", "na", "nan", "n/a", "<na>", "nat", "null", "none", "missing"),
    *("#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?"),
    *("-", "--", "---", "–", "—", "***", "****", "*****"),
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?")
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|annual|summe|gesamt|mittelwert|moyenne):?", re.IGNORECASE
)
_AS_ONES = str.maketrans("023456789", "111111111")
_PLAIN_SIGNS = str.maketrans("−\xa0\u202f’", "-  '")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|[-+]?inf", re.ASCII)


#: By decimal mark. Where that is not known, a comma is neither.
_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", "."), None: _number_pattern(".", "")}
_AS_PYTHON = {mark: str.maketrans(dict.fromkeys(".,' ") | {mark or ".": "."}) for mark in _NUMBER}


def kind_of(cell: str) -> Kind:
    return _kind_of_shape(cell.translate(_AS_ONES))


@lru_cache(1024)
def _kind_of_shape(shape: str) -> Kind:
    shape = _tidy(shape)
    if shape in _MISSING_WORDS:
        return "missing"
    if any(pattern.fullmatch(shape) for pattern in _NUMBER.values()):
        return "number"
    if _CLOCK.fullmatch(shape):
        return "clock"
    return "date" if looks_like_date(shape) else "word"


def count_values(cells: Iterable[str]) -> int:
    """How many of the cells are numbers or dates."""
    return sum(kind_of(cell) in ("number", "date") for cell in cells)


def number_in(cell: str, decimal: str | None) -> float | None:
    """NaN if the cell is missing, and None if it holds something else than a number."""
    cell = _tidy(cell)
    if _NUMBER[decimal].fullmatch(cell):
        return float(cell.translate(_AS_PYTHON[decimal]))
    return float("nan") if cell in _MISSING_WORDS else None


def is_summary(cell: object) -> bool:
    """Whether a cell labels a row of totals or means."""
    return bool(_SUMMARY.fullmatch(text_of(cell).strip()))


def text_of(cell: object) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _tidy(cell: str) -> str:
    return cell.strip().lower().translate(_PLAIN_SIGNS)
