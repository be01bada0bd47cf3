"""Reads the headers of Gadget-2, Gadget-4, AREPO and SWIFT, and says the same under one set of names."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from dcopula._labels.cosmology import MEGAPARSEC_IN_CM, Length, speed_name
from dcopula.io.reading.formats import Stored

#: Attributes under the simulation code's own names.
Entries: TypeAlias = dict[str, Any]

_SWIFT_LENGTH, _SWIFT_TIME = "Unit length in cgs (U_L)", "Unit time in cgs (U_t)"
_CRITICAL_DENSITY = 27.7537  # in 10¹⁰ solar masses / h per (Mpc/h)³
_COSMOLOGY = {
    "omega_matter": ("Omega0", "Omega_m"),
    "omega_lambda": ("OmegaLambda", "Omega_lambda"),
    "hubble": ("HubbleParam", "h"),
}


def entries_of(stored: Stored, group: str = "Header") -> Entries:
    """A group's attributes, or none if there is no such group. SWIFT stores each number as an array."""
    try:
        attrs = stored.open(group).attrs
    except OSError:
        stored.open()  # fails too if the file is damaged, and does not merely lack the group
        return {}
    return {str(key): np.squeeze(value).tolist() for key, value in attrs.items()}


def all_entries(stored: Stored) -> Entries:
    """The header, and the groups in which some codes keep their units and cosmology instead."""
    groups = ("Config", "Parameters", "Units", "Cosmology", "Header")
    return {key: value for group in groups for key, value in entries_of(stored, group).items()}


def described(entries: Entries) -> dict[Hashable, Any]:
    """What the entries say of the box, the units and the cosmology. What they do not say is left out."""
    header: dict[Hashable, Any] = {"box_size": _box(entries)}
    if _is_cosmological(entries):
        header["redshift"] = entries.get("Redshift")
        for key, names in _COSMOLOGY.items():
            header[key] = next((entries[name] for name in names if name in entries), None)
        if entries.get("H [internal units]") and entries.get("H0 [internal units]"):
            # SWIFT's own rate allows for radiation, neutrinos and any dark energy.
            header["expansion_rate"] = entries["H [internal units]"] / entries["H0 [internal units]"]
    header |= _swift_units(entries) if _is_swift(entries) else _gadget_units(entries)
    return {key: value for key, value in header.items() if value is not None}


def velocity_exponent(entries: Entries, group: str, attrs: Mapping[Hashable, Any]) -> float:
    """The power of the scale factor that turns a group's stored velocities into peculiar ones."""
    if group in ("Group", "Subhalo"):
        return -1.0 if group == "Group" else 0.0
    stated = (attrs[key] for key in ("a_scaling", "a-scale exponent", "aexp-scale-exponent") if key in attrs)
    return float(np.squeeze(next(stated, 0.0 if _is_swift(entries) else 0.5)))


def _is_swift(entries: Entries) -> bool:
    return _SWIFT_LENGTH in entries or "SWIFT" in str(entries.get("Code"))


def _is_cosmological(entries: Entries) -> bool:
    for switch in ("Cosmological run", "ComovingIntegrationOn"):
        if switch in entries:
            return bool(float(entries[switch]))
    if _is_swift(entries) or not {"Time", "Redshift"} <= entries.keys():
        return True
    # In a cosmological run, Gadget's time is the scale factor.
    return bool(np.isclose(entries["Time"] * (1 + entries["Redshift"]), 1, rtol=1e-2))


def _box(entries: Entries) -> float | list[float] | None:
    if not np.all(entries.get("BoxSize", 0)):  # a run without a box has 0
        return None
    # Gadget-4 halves a side so many times.
    halvings = np.array([float(entries.get(f"LONG_{axis}_BITS", 0)) for axis in "XYZ"])
    return (entries["BoxSize"] / 2**halvings).tolist() if halvings.any() else entries["BoxSize"]


def _swift_units(entries: Entries) -> dict[Hashable, Any]:
    """They have no factor h."""
    if not {_SWIFT_LENGTH, _SWIFT_TIME} <= entries.keys():
        return {}
    return {
        "length_unit": str(Length(entries[_SWIFT_LENGTH] / MEGAPARSEC_IN_CM, per_h=False)),
        "velocity_unit": speed_name(entries[_SWIFT_LENGTH] / entries[_SWIFT_TIME] / 1e5),
    }


def _gadget_units(entries: Entries) -> dict[Hashable, Any]:
    speed = float(entries.get("UnitVelocity_in_cm_per_s", 1e5)) / 1e5
    units: dict[Hashable, Any] = {}
    if "UnitVelocity_in_cm_per_s" in entries:
        units["velocity_unit"] = speed_name(speed)
    if "UnitLength_in_cm" not in entries:
        return units | {"length_unit": _unit_by_mass(entries)}
    length = Length(float(entries["UnitLength_in_cm"]) / MEGAPARSEC_IN_CM, per_h=True)
    # Gadget-4 may be run without h, by giving the whole Hubble constant as `Hubble`, in place of 100.
    rate = float(entries.get("Hubble", 0)) * speed / length.megaparsecs
    if rate and not np.isclose(rate, 100, rtol=1e-3):
        factor = float(entries.get("HubbleParam", 1))
        length, units["hubble"] = Length(length.megaparsecs / factor, per_h=False), rate * factor / 100
    return units | {"length_unit": str(length)}


def _unit_by_mass(entries: Entries) -> str | None:
    """Gadget-2 stores no units, but its particles must add up to Ω₀ times the critical density.

    With masses in 10¹⁰ solar masses / h, that holds for one unit of length: kpc/h and Mpc/h are 10⁹ apart.
    Up to 30% may be gas and neutrinos, whose masses the table lacks.
    """
    if not all(np.any(entries.get(key, 0)) for key in ("MassTable", "NumPart_Total", "BoxSize", "Omega0")):
        return None
    counts = np.add(entries["NumPart_Total"], 2.0**32 * np.array(entries.get("NumPart_Total_HighWord", 0)))
    mass = sum(each * count for each, count in zip(entries["MassTable"], counts, strict=False))
    for unit, megaparsecs in (("kpc/h", 1e-3), ("Mpc/h", 1.0)):
        volume = np.prod(np.resize(entries["BoxSize"], 3) * megaparsecs)
        if 0.7 < mass / (volume * entries["Omega0"] * _CRITICAL_DENSITY) < 1.02:
            return unit
    return None
