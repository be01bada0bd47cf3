"""Sums that are kept apart by sub-box, and the errors from leaving out one sub-box at a time."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np


def merged(ours: Mapping[int, Any], theirs: Mapping[int, Any]) -> dict[int, Any]:
    """Two sets of named tuples of sums, by sub-box, as one."""
    return {**ours, **{box: plus(ours[box], sums) if box in ours else sums for box, sums in theirs.items()}}


def total(parts: Mapping[int, Any]) -> Any:
    return reduce(plus, parts.values())


def standard_error(replicates: np.ndarray) -> np.ndarray:
    """From the estimates along the first axis, each without one sub-box."""
    if len(replicates) < 2:
        return np.full(replicates.shape[1:], np.nan)
    return np.sqrt(len(replicates) - 1.0) * replicates.std(axis=0)


def plus(ours: Any, theirs: Any) -> Any:
    """Two named tuples of sums as one."""
    return type(ours)(*(a + b for a, b in zip(ours, theirs, strict=True)))
