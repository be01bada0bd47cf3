"""Smoothing windows as weights on a lattice. A window is a list of factors, applied one after another."""

import numpy as np

WINDOWS = ("tophat", "gaussian")

_GAUSSIAN_CUT = 5.0  # standard deviations; the weight beyond is under 1e-6 per axis
_WEIGHT_SUM = 2.0**40


def window_reach(window: str, radius: float, spacing: np.ndarray) -> np.ndarray:
    """How many cells the window extends from its centre along each axis."""
    extent = radius if window == "tophat" else _GAUSSIAN_CUT * radius
    return np.maximum(np.ceil(extent / spacing - 0.5), 0).astype(int)


def window_factors(window: str, radius: float, spacing: np.ndarray) -> list[np.ndarray]:
    """The factors, as whole numbers: equal weights are then exactly equal, and so keep a field's ties."""
    reach = window_reach(window, radius, spacing)
    if window == "tophat":
        factors = [_ball(reach, spacing / radius)]
    else:
        distances = np.ix_(*(np.arange(-n, n + 1) * step for n, step in zip(reach, spacing, strict=True)))
        factors = [np.exp(-0.5 * (distance / radius) ** 2) for distance in distances]
    return [np.rint(factor * (_WEIGHT_SUM / factor.sum())) for factor in factors]


def _ball(reach: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The volume of each cell inside the unit ball, in 1, 2 or 3 dimensions."""
    edges = [np.maximum(np.arange(n + 2) - 0.5, 0.0) * step for n, step in zip(reach, spacing, strict=True)]
    volume = (_segment_beyond, _disc_beyond, _ball_beyond)[len(edges) - 1](*np.ix_(*edges))
    for axis, n in enumerate(reach):
        # From one orthant to all: the centre cell has two halves.
        volume = np.take(-np.diff(volume, axis=axis), np.abs(np.arange(-n, n + 1)), axis=axis)
        np.moveaxis(volume, axis, 0)[n] *= 2.0
    return np.maximum(volume, 0.0)


def _segment_beyond(a: np.ndarray) -> np.ndarray:
    return np.maximum(1.0 - a, 0.0)


def _disc_beyond(a: np.ndarray, b: np.ndarray, square: np.ndarray | float = 1.0) -> np.ndarray:
    """The area with x > a and y > b of a disc whose radius is √square: a sector less two triangles."""
    top, right = _root(square - a**2), _root(square - b**2)
    area = 0.5 * (square * _arc(a, b, square) - a * top - b * right) + a * b
    return np.where(a**2 + b**2 < square, area, 0.0)


def _ball_beyond(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The unit ball's volume with x > a, y > b and z > c.

    By the divergence theorem it is a third of the curved face's area less each flat face's area times its
    distance from the centre. The curved area comes from the Gauss–Bonnet theorem.
    """
    curved, flat = -np.pi, 0.0
    for p, q, r in ((a, b, c), (b, c, a), (c, a, b)):
        curved = curved + np.arctan2(_root(1.0 - q**2 - r**2), q * r) - p * _arc(q, r, 1.0 - p**2)
        flat = flat + p * _disc_beyond(q, r, 1.0 - p**2)
    return np.where(a**2 + b**2 + c**2 < 1.0, (curved - flat) / 3.0, 0.0)


def _arc(a: np.ndarray, b: np.ndarray, square: np.ndarray | float) -> np.ndarray:
    """The angle of a circle's arc with x > a and y > b."""
    return 0.5 * np.pi - np.arctan2(a, _root(square - a**2)) - np.arctan2(b, _root(square - b**2))


def _root(square: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(square, 0.0))
