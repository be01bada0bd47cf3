"""Units as CF's attributes spell them."""

import re
from functools import cache
from typing import Any

_ALIASES = {"degrees_C": "degC", "degree_C": "degC", "deg_C": "degC", "Celsius": "degC", "C": "degC"} | {
    "degrees_celsius": "degC",
    "degrees_Celsius": "degC",
    "degrees_K": "K",
    "deg_K": "K",
    "Kelvin": "K",
}


def same_units(first: str, second: str) -> bool:
    """Whether two spellings mean the same, as "mm/day" and "mm d-1" do. Unknown ones must be equal."""
    if first.strip() == second.strip():
        return True
    try:
        ours, theirs = (_registry().parse_units(_for_pint(text)) for text in (first, second))
    except Exception:  # Pint's parser has errors of many kinds
        return False
    return bool(ours == theirs)


def _for_pint(text: str) -> str:
    """CF writes powers without a sign between, as in "m s-1"."""
    return _ALIASES.get(text.strip()) or re.sub(r"(?<=[A-Za-z])(?<!\d[eE])(-?\d+)", r"**\1", text)


@cache
def _registry() -> Any:
    import pint  # slow to import

    return pint.UnitRegistry()
