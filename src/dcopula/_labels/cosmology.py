"""What the header of a simulation says: its box, its units and its cosmology, under the names used here."""

import re
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from dcopula._labels.arguments import between, listing, one_of

MEGAPARSEC_IN_CM = 3.085678e24
#: The entries that a user may give, each with an example.
HEADER_EXAMPLES = {
    "box_size": 250,
    "length_unit": "kpc/h",
    "redshift": 0.5,
    "omega_matter": 0.3,
    "omega_lambda": 0.7,
    "hubble": 0.7,
    "velocity_unit": "km/s",
    "velocity_exponent": 0.5,
}

_IN_MEGAPARSECS = {"pc": 1e-6, "kpc": 1e-3, "mpc": 1.0, "gpc": 1e3}
_IN_KM_PER_SECOND = {"km": 1.0, "m": 1e-3, "cm": 1e-5}
_FACTOR = r"(?P<factor>\d[\d.]*(?:e[-+]?\d+)?)?"
_LENGTH = re.compile(rf"{_FACTOR}(?P<before>h-1)?c?(?P<name>[kmg]?pc)(?P<after>/h|h-1)?")
_SPEED = re.compile(rf"{_FACTOR}(?P<name>[kc]?m)(?:/s|s-1)")
_ROUNDING = 1e-4  # of a header's numbers, as people type them


class Length(NamedTuple):
    """A comoving unit of length."""

    megaparsecs: float
    #: Whether it is that many Mpc/h, and not Mpc.
    per_h: bool

    def __str__(self) -> str:
        named = (
            name
            for name in ("pc", "kpc", "Mpc", "Gpc")
            if np.isclose(self.megaparsecs, _IN_MEGAPARSECS[name.lower()], rtol=1e-3, atol=0)
        )
        return next(named, f"{self.megaparsecs:.7g} Mpc") + "/h" * self.per_h


def length_in(unit: object) -> Length | None:
    """The length that text such as "ckpc/h" or "h^-1 Mpc" names, if any."""
    match = _LENGTH.fullmatch(_compact(unit))
    if not match:
        return None
    size = float(match["factor"] or 1) * _IN_MEGAPARSECS[match["name"]]
    return Length(size, bool(match["before"] or match["after"]))


def speed_in(unit: object) -> float | None:
    """The km/s that text such as "m s-1" names, if any."""
    match = _SPEED.fullmatch(_compact(unit))
    return float(match["factor"] or 1) * _IN_KM_PER_SECOND[match["name"]] if match else None


def completed(header: Mapping[Hashable, Any], given: Mapping[str, Any] | None) -> dict[Hashable, Any]:
    """The `header` with the entries that the user has `given`. They may add to it, but not contradict it."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"header must be a dict, such as {{'box_size': 250}}, not {type(given).__name__}.")
    found = dict(header)
    for key, value in (given or {}).items():
        entry = checked_entry(one_of("Each key of header", key, HEADER_EXAMPLES), value)
        if key in header and not agree(checked_entry(key, header[key]), entry):
            unit = f" {header.get('length_unit', '')}".rstrip() * (key == "box_size")
            raise ValueError(
                f"{key} is given as {_shown(entry)}, but the particles' header has {_shown(header[key])}"
                f"{unit}. Leave it out, and give all lengths in the file's units."
            )
        found.setdefault(key, entry)
    return found


def checked_entry(key: str, value: Any) -> Any:
    """An entry of a header as a number, a list of them, or a unit in its one spelling."""
    if key == "length_unit":
        if not (length := length_in(value)):
            raise ValueError(f'length_unit must be like "kpc/h", "Mpc/h" or "Mpc", not {value!r}.')
        return str(length)
    if key == "velocity_unit":
        if not (speed := speed_in(value)):
            raise ValueError(f'velocity_unit must be like "km/s" or "m/s", not {value!r}.')
        return speed_name(speed)
    if key == "box_size" and np.ndim(value) == 1:
        return [between(key, side, 0) for side in np.asarray(value).tolist()]
    value = np.asarray(value).tolist()  # a plain number, also from an array of one
    # A redshift of 0 may be stored as -1e-16, and runs go on into the future. A hubble of 70 is H0, not h.
    bounds = {"redshift": (-1, np.inf), "omega_lambda": (-2, 2), "velocity_exponent": (-3, 3)}
    bounds |= {"hubble": (0, 2), "omega_matter": (0, 10)}
    return between(key, value, *bounds.get(key, (0, np.inf)))


def speed_name(km_per_second: float) -> str:
    return "km/s" if np.isclose(km_per_second, 1, rtol=1e-3) else f"{km_per_second:.7g} km/s"


def agree(first: Any, second: Any, rounding: float = _ROUNDING) -> bool:
    """Whether two entries of headers are the same. One side stands for all sides of a cube."""
    first, second = np.ravel(first), np.ravel(second)
    if len({first.size, second.size} - {1}) > 1:
        return False
    if first.dtype.kind == "f" or second.dtype.kind == "f":
        return bool(np.allclose(first, second, rtol=rounding, atol=1e-9, equal_nan=True))
    return bool((first == second).all())


def how_to_give(*keys: str) -> str:
    """The sentence that asks for entries which a header lacks."""
    entries = {key: HEADER_EXAMPLES[key] for key in keys}
    options = " ".join(f"--header {key}={value}" for key, value in entries.items())
    return f"Say so when you open them, with your own values: header={entries} ({options})."


def _compact(unit: object) -> str:
    return re.sub(r"[\s^*{}()$]|comoving", "", str(unit).lower().replace("⁻¹", "-1"))


def _shown(entry: Any) -> str:
    return entry if isinstance(entry, str) else listing(dict.fromkeys(f"{n:.7g}" for n in np.ravel(entry)))
