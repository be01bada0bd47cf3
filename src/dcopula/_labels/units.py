"""Units as CF's attributes spell them."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

_DEGREES = r"(?:deg(?:ree)?s?\.?[ _]*|[°º˚]\s*)"
_SCALE = r"([KCF]|kelvins?|celsius|centigrade|fahrenheit)"
_SIGNS = str.maketrans({"℃": "°C", "℉": "°F", "\N{KELVIN SIGN}": "K"})
_TEMPERATURE = re.compile(f"{_DEGREES}?{_SCALE}", re.IGNORECASE)
_IN_DEGREES = re.compile(rf"(?<![a-z]){_DEGREES}{_SCALE}(?![a-z])", re.IGNORECASE)
_SCALES = {"k": "K", "c": "degC", "f": "degF"}
# What files mean by these, where Pint would read a millibarn, a millisecond or nothing.
_RESPELT = {
    r"\bmbs?\b": "mbar",
    r"\b(m|cm|mm)s(?=(\*\*|\^)?-[12])": r"\1 s",
    r"\b(W|J|kg)m(?=(\*\*|\^)?-[23])": r"\1 m",
    r"(?<=-[23])s(?=(\*\*|\^)?-1)": " s",
    r" (of )?water( equivalent)?\b": "",
    r"/\s*24\s*(h|hrs?|hours?)\b": "/day",
}
_ANGLE = re.compile(r"\b(degrees?|radian|arcminute|arcsecond|degrees_(north|east))\b")
_DIFFERENCE = "temperature: difference"
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\s\d.,+*-].*?)?\s*")


@dataclass(frozen=True)
class Conversion:
    """From one unit to another."""

    scale: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return values * self.scale + self.offset


def same_units(first: str, second: str) -> bool:
    """Whether two spellings mean the same, as "mm/day" and "mm d-1" do. Unknown ones must be equal."""
    if first.strip() == second.strip():
        return True
    ours = _parsed(first)
    return ours is not None and bool(ours == _parsed(second))


def conversion(source: str, target: str, of_differences: bool = False) -> Conversion | None:
    """None if there is none. A mass of water per area is a depth, so "kg m-2 s-1" converts to "mm/day"."""
    if same_units(source, target):
        return Conversion()
    # Old files spell units in capitals, such as "M/S".
    for spell in (str, lambda text: text.lower() if text.isupper() and len(text) > 1 else text):
        ours, theirs = _parsed(spell(source)), _parsed(spell(target))
        if ours is not None and theirs is not None and (found := _between(ours, theirs)):
            return Conversion(found.scale) if of_differences else found
    return None


def marks_of_difference(units: str) -> dict[str, str]:
    """CF's attribute for differences of temperature, of which 10 K are 10 °C; none for other units."""
    return {"units_metadata": _DIFFERENCE} if _TEMPERATURE.fullmatch(units.strip().translate(_SIGNS)) else {}


def holds_differences(attrs: Mapping[Any, Any]) -> bool:
    return attrs.get("units_metadata") == _DIFFERENCE


def number_and_units(text: str) -> tuple[float, str | None] | None:
    """The parts of text such as "30 degC"; None if it is not of that form."""
    found = _QUANTITY.fullmatch(text.replace("−", "-"))
    return (float(found[1]), found[2]) if found else None


def _between(ours: Any, theirs: Any) -> Conversion | None:
    registry = _registry()
    zero, one = registry.Quantity(0.0, ours), registry.Quantity(1.0, ours)
    with suppress(TypeError):  # as Pint's errors of conversion are
        if ours.dimensionality == theirs.dimensionality:
            offset = float(zero.m_as(theirs))
            # The difference leaves a rounding error, which would move a threshold off a round number.
            return Conversion(float(f"{float(one.m_as(theirs)) - offset:.12g}"), offset)
        water = registry.Quantity(1000.0, "kg/m**3")
        for converted, depth in ((one * water, ours), (one / water, theirs)):
            if converted.dimensionality == theirs.dimensionality and depth.dimensionality["[length]"] == 1:
                return Conversion(float(converted.m_as(theirs)))
    return None


def _parsed(text: str) -> Any:
    registry = _registry()
    try:
        units = registry.parse_units(_respelt(text))
    except Exception:  # Pint's parser has errors of many kinds
        return None
    # An angle has no dimension, so "degrees" before a temperature would scale it by π / 180.
    return None if "[temperature]" in units.dimensionality and _ANGLE.search(f"{units:D}") else units


def _respelt(text: str) -> str:
    """As Pint knows it. A bare C or F is a temperature, and no coulomb or farad."""
    text = text.strip().translate(_SIGNS)
    if alone := _TEMPERATURE.fullmatch(text):
        return _SCALES[alone[1][0].lower()]
    for pattern, spelling in _RESPELT.items():
        text = re.sub(pattern, spelling, text)
    return _IN_DEGREES.sub(lambda found: _SCALES[found[1][0].lower()], text)


@cache
def _registry() -> Any:
    import pint  # slow to import

    # Importing cf-xarray's registry makes it the whole process's, which would break the user's quantities.
    theirs = pint.get_application_registry().get()
    # It also logs each of Pint's units that it redefines.
    log = logging.getLogger("pint.util")
    was_disabled, log.disabled = log.disabled, True
    try:
        from cf_xarray.units import units
    finally:
        pint.set_application_registry(theirs)
        log.disabled = was_disabled
    return units
