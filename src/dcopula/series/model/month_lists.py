"""Months as people write them: 7, [6, 7, 8], "jun-aug", "dec jan feb" or "JJA"."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from dcopula._labels.arguments import whole_number

Months: TypeAlias = int | str | Sequence[int | str] | None

_NAMES = "january february march april may june july august september october november december".split()  # noqa: SIM905
_INITIALS = 2 * "".join(name[0] for name in _NAMES)
_THROUGH = re.compile(r"\s*(?:[-–:]|\.\.|\bto\b)\s*")


def month_numbers(argument: str, months: Any) -> list[int]:
    """From 1 to 12. A range includes both ends, and may reach over the turn of the year."""
    listed = list(months) if isinstance(months, set | range) else np.ravel(np.array(months, object)).tolist()
    return [
        whole_number(f"Each of {argument}", number, 1, 12)
        for each in listed
        for number in (_from_text(argument, each) if isinstance(each, str) else [each])
    ]


def _from_text(argument: str, text: str) -> list[int]:
    found: list[int] = []
    for part in re.split(r"[\s,;]+", _THROUGH.sub("-", text.strip().lower())):
        ends = [number for each in part.split("-") if (number := _number(each))]
        if len(ends) == part.count("-") + 1 <= 2:
            first, count = ends[0] - 1, (ends[-1] - ends[0]) % 12 + 1
        elif 3 <= len(part) <= 12 and part in _INITIALS:
            first, count = _INITIALS.index(part), len(part)
        else:
            raise ValueError(
                f"{argument} takes months from 1 to 12, such as 6,7,8 or jun-aug or JJA, not {text!r}."
            )
        found += [(first + k) % 12 + 1 for k in range(count)]
    return found


def _number(word: str) -> int | None:
    if word.isdecimal():
        return int(word) if 1 <= int(word) <= 12 else None
    return next((k + 1 for k, name in enumerate(_NAMES) if len(word) >= 3 and name.startswith(word)), None)
