"""How far a velocity moves a particle in redshift space."""

from collections.abc import Hashable, Mapping
from typing import Any

from dcopula._labels.arguments import listing
from dcopula._labels.cosmology import HEADER_EXAMPLES, checked_entry, how_to_give, length_in, speed_in


def shift_per_velocity(stored_header: Mapping[Hashable, Any]) -> float:
    """The comoving length v / (aH), in the header's unit, for a stored velocity of 1."""
    header = {key: checked_entry(key, stored_header[key]) for key in HEADER_EXAMPLES if key in stored_header}
    length, speed = length_in(header.get("length_unit")), speed_in(header.get("velocity_unit", "km/s"))
    needed = ["length_unit", "redshift"]
    needed += ["hubble"] if length and not length.per_h else []
    is_today = abs(header.get("redshift", 1)) < 1e-6
    needed += [] if is_today or "expansion_rate" in stored_header else ["omega_matter"]
    if absent := [key for key in needed if key not in header]:
        raise ValueError(
            f"Redshift space needs the particles' {listing(absent)}, which their header does not tell. "
            + how_to_give(*absent)
        )
    assert length
    assert speed
    scale_factor = 1 / (1 + header["redshift"])
    peculiar = speed * scale_factor ** header.get("velocity_exponent", 0.0)  # in km/s
    growth = 1.0 if is_today else stored_header.get("expansion_rate") or _expansion_rate(header, scale_factor)
    hubble_today = 100 * length.megaparsecs * (1.0 if length.per_h else header["hubble"])  # km/s per unit
    return float(peculiar / (scale_factor * growth * hubble_today))


def _expansion_rate(header: Mapping[str, Any], scale_factor: float) -> float:
    """H / H₀ for matter, curvature and a cosmological constant. Without Ω_Λ, space is flat."""
    matter = header["omega_matter"]
    vacuum = header.get("omega_lambda", 1 - matter)
    square = matter / scale_factor**3 + (1 - matter - vacuum) / scale_factor**2 + vacuum
    if square <= 0:
        raise ValueError(
            f"A universe with omega_matter={matter:g} and omega_lambda={vacuum:g} never has the redshift "
            f"{header['redshift']:g}. Check the header."
        )
    return square**0.5
