"""Tells from a sample of the particles whether they, their shifts and their box are in the same units."""

import numpy as np

from dcopula.fields.making.kernels.deposition import Mesh, Particles, shifts_of

_SAMPLED = 2**12
_FEWEST = 100  # that show anything by being close together, or by being fast
_MOST_BOXES = 8  # unwrapped positions leave their box, but not by so much
_CORNER = 1 / 200  # of the box; kpc taken for Mpc gives a thousandth
_CROWD = 1000  # particles, which are enough to show the edges of their box
_WIDEST_BULK = 1.5  # boxes, for the middle 80%; a full box has 0.8, and unwrapping adds little
_LEAST_REACH = 0.75  # of the box; Mpc/h taken for Mpc gives about 0.7
_AT_ORIGIN = 0.02  # of the span


def sample(some: Particles, first: int, count: int, mesh: Mesh) -> np.ndarray:
    """Positions and, in a last column, shifts. `some` of the `count` particles start at the row `first`.

    The rows are evenly spaced among all, so the sample is the same for any chunks.
    """
    step = max(count // _SAMPLED, 1) | 1  # an odd step does not follow one line of a lattice
    rows = slice(-first % step, None, step)
    positions = np.asarray(some.positions[rows], float)
    shifts = np.zeros(len(positions)) if some.velocities is None else shifts_of(some.velocities[rows], mesh)
    return np.column_stack([positions, shifts])


def require_fitting(sampled: np.ndarray, mesh: Mesh) -> None:
    """Refuse particles that would wrap around the box several times, or fill only a corner of it."""
    positions, shifts, box = sampled[:, :-1], sampled[:, -1], np.array(mesh.box)
    spans, are_many = np.ptp(positions, axis=0), len(sampled) >= _FEWEST
    in_a_corner = are_many and spans.all() and (np.abs(positions) < _CORNER * box).all()
    if in_a_corner or (spans > _MOST_BOXES * box).any() or _fill_another_box(positions, box):
        sides = " × ".join(dict.fromkeys(f"{side:g}" for side in box))
        raise ValueError(
            f"The positions run from about {positions.min():.4g} to {positions.max():.4g}, but the box's "
            f"side is {sides}. Give box_size (--box-size) in the units of the positions."
        )
    typical = np.median(np.abs(shifts)) if are_many else 0.0
    if typical > 0.5 * box[min(mesh.axis, len(box) - 1)]:
        raise ValueError(
            f"The velocities shift a typical particle by {typical:.4g}, which is over half the box. "
            "They must be lengths in the units of the positions, or have a header with the right units."
        )
    if 0 < typical < mesh.least_shift:
        raise ValueError(
            f"The velocities shift a typical particle by only {typical:.4g}, as if they were in Mpc, but the "
            "positions are in kpc. Let redshift_space (--redshift-space) work the shifts out instead."
        )


def _fill_another_box(positions: np.ndarray, box: np.ndarray) -> bool:
    """A much larger one, or a smaller one with the same origin. A zoom region does not start there."""
    if len(positions) < _CROWD:
        return False
    least, low, high, most = np.quantile(positions, [0.0, 0.1, 0.9, 1.0], axis=0)
    stop_short = (np.abs(least) < _AT_ORIGIN * (most - least)) & (most < _LEAST_REACH * box)
    return bool(stop_short.all() or (high - low > _WIDEST_BULK * box).any())
