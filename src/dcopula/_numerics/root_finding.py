"""Solves many monotone equations at once, from values alone."""

from collections.abc import Callable

import numpy as np

_ROUNDS = 100
_TOLERANCE = 1e-12


def solve_between(
    function: Callable[[np.ndarray], np.ndarray], target: np.ndarray, low: float, high: float
) -> np.ndarray:
    """Where `function` equals `target`, or else the bound at which it comes nearest, by the Illinois rule.

    `function` gets a trial for each target, NaN for those that are done.
    """
    old, new = low + 0.0 * target, high + 0.0 * target
    old_miss, new_miss = function(old) - target, function(new) - target
    root = np.where(np.abs(old_miss) <= np.abs(new_miss), old, new)
    searching = old_miss * new_miss < 0
    with np.errstate(invalid="ignore", divide="ignore"):
        for _ in range(_ROUNDS):
            if not searching.any():
                break
            secant = np.clip(new - new_miss * (new - old) / (new_miss - old_miss), low, high)
            trial = np.where(searching, secant, np.nan)
            miss = function(trial) - target
            crossed = miss * new_miss < 0
            old, old_miss = np.where(crossed, new, old), np.where(crossed, new_miss, 0.5 * old_miss)
            new, new_miss, root = trial, miss, np.where(searching, trial, root)
            searching = (np.abs(miss) > _TOLERANCE) & (np.abs(new - old) > _TOLERANCE * np.abs(new))
    return root
