"""Maximises a smooth function of one parameter in many cells at once, from its values alone.

So a family needs no derivatives, and the same search serves tied and untied likelihoods. Each round fits
a cubic through a cell's best four points and steps to its peak, inside a bracket that only shrinks. From
a good start it takes four or five rounds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dcopula._numerics.compiling import inlined, kernel

VALUE_TOLERANCE = 5e-8

_ROUNDS = 80
# These are relative to 1 + |θ|.
_FIRST_STEP = 2e-3
_ARGUMENT_TOLERANCE = 1e-5
_NARROWEST = 1e-6
_GOLDEN = 0.381966


class Maximum(NamedTuple):
    """Per cell; NaN where there was no start."""

    argument: np.ndarray
    value: np.ndarray
    converged: np.ndarray


def maximize(
    function: Callable[[np.ndarray], np.ndarray], start: np.ndarray, low: float, high: float
) -> Maximum:
    """Search [low, high] from `start`. `function` gets a trial per cell, NaN for cells that are done."""
    cells = len(start)
    trial = np.clip(start, low, high)
    points, values = np.full((cells, 4), np.nan), np.full((cells, 4), -np.inf)
    bracket = np.tile([-np.inf, np.inf], (cells, 1))
    converged = np.zeros(cells, np.bool_)
    for round_ in range(_ROUNDS):
        if not _advance(round_, trial, function(trial), points, values, bracket, low, high, converged):
            break
    return Maximum(points[:, 0].copy(), values[:, 0].copy(), converged)


@kernel
def _advance(
    round_: int,
    trial: np.ndarray,
    found: np.ndarray,
    points: np.ndarray,
    values: np.ndarray,
    bracket: np.ndarray,
    low: float,
    high: float,
    converged: np.ndarray,
) -> bool:
    """Take in the values `found` at `trial`, set the next trials, and tell whether any is left."""
    searching = False
    for cell in range(len(trial)):
        if np.isnan(trial[cell]):
            continue
        x, f, ends = points[cell], values[cell], bracket[cell]
        _record(x, f, ends, trial[cell], found[cell] if found[cell] > -np.inf else -np.inf)
        scale = 1.0 + abs(x[0])
        left, right = max(ends[0], low), min(ends[1], high)
        step, gain, f012, f0123 = _step_to_peak(x, f)
        # A cubic's peak is off by less than this, where `length` is how far the curvature stays alike.
        length = min(scale, abs(f012 / f0123))
        error = (abs((x[0] - x[1]) * (x[0] - x[2]) * (x[0] - x[3])) / length + step * step) / length
        exact = (
            error < _ARGUMENT_TOLERANCE * length and abs(f012) * error * (abs(step) + error) < VALUE_TOLERANCE
        )
        at_peak = exact and left < x[0] + step < right
        if at_peak or right - left < 4 * _NARROWEST * scale:
            if at_peak:
                x[0], f[0] = x[0] + step, f[0] + gain
            converged[cell], trial[cell] = np.isfinite(f[0]), np.nan
            continue

        searching = True
        # Head for the side that no point closes yet, or else for the wider one.
        upward = (ends[1] - x[0] if x[0] < high else 0.0) >= (x[0] - ends[0] if x[0] > low else 0.0)
        room = ends[1] - x[0] if upward else ends[0] - x[0]
        reach = _FIRST_STEP * scale if round_ < 2 else 0.5 * scale
        if round_ % 8 == 7 or not ends[0] < x[0] + step < ends[1]:
            step = _GOLDEN * room
        if not low < x[0] < high:
            # From a bound look far inwards once, then just beside it: if both are worse, it is the maximum.
            step = np.copysign(_FIRST_STEP * scale if abs(room) > 2 * _FIRST_STEP * scale else 0.0, room)
        step = np.copysign(min(max(abs(step), _NARROWEST * scale), reach), step)
        if not ends[0] < x[0] + step < ends[1]:
            step = -step
        trial[cell] = min(max(x[0] + step, low), high)
    return searching


@inlined
def _record(x: np.ndarray, f: np.ndarray, ends: np.ndarray, point: float, value: float) -> None:
    """Keep the best points in order, and the nearest worse point on either side of the best."""
    if value > f[0]:
        if not np.isnan(x[0]):
            ends[0 if x[0] < point else 1] = x[0]
    elif not np.isnan(x[0]):
        ends[0 if point < x[0] else 1] = point
    for place in range(4):
        if value > f[place] or np.isnan(x[place]):
            x[place], point = point, x[place]
            f[place], value = value, f[place]


@inlined
def _step_to_peak(x: np.ndarray, f: np.ndarray) -> tuple[float, float, float, float]:
    """Newton's step from the best point on the interpolating polynomial, or NaN if that has no peak.

    Also the step's gain, and the second and third divided differences.
    """
    f01 = (f[0] - f[1]) / (x[0] - x[1])
    f12 = (f[1] - f[2]) / (x[1] - x[2])
    f23 = (f[2] - f[3]) / (x[2] - x[3])
    f012 = (f01 - f12) / (x[0] - x[2])
    f0123 = 0.0 if np.isnan(x[3]) else (f012 - (f12 - f23) / (x[1] - x[3])) / (x[0] - x[3])
    slope = f01 + (x[0] - x[1]) * (f012 + (x[0] - x[2]) * f0123)
    curvature = 2.0 * (f012 + (2.0 * x[0] - x[1] - x[2]) * f0123)
    step = -slope / curvature if curvature < 0.0 else np.nan
    return step, step * (0.5 * slope + step * step * f0123), f012, f0123
