"""Random numbers that follow from where a value lies, so that no chunking changes them."""

from collections.abc import Sequence

import numpy as np

_STEP = np.uint64(0x9E3779B97F4A7C15)


def positions(box: Sequence[tuple[int, int]], shape: Sequence[int]) -> np.ndarray:
    """Where each cell of a box lies in the flattened array."""
    return np.ravel_multi_index(np.ix_(*(np.arange(*span) for span in box)), tuple(shape))


def fingerprint(
    below: np.ndarray, size: np.ndarray, places: np.ndarray, axis: int | None = None
) -> np.ndarray:
    """A number that tells these ranks at these places from others. Those of parts add up, in 64 bits."""
    return _mixed(_mixed(places) + np.where(size > 0, below + 1, 0).astype(np.uint64)).sum(
        axis, keepdims=True
    )


def _mixed(numbers: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64, in which each bit that goes in flips half of those that come out."""
    bits = numbers.astype(np.uint64) * _STEP
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def untied(
    below: np.ndarray, size: np.ndarray, places: np.ndarray, mark: np.ndarray, seed: int
) -> np.ndarray:
    """For each value, a random point among the ranks that its tie spans; NaN where it is missing.

    `mark` is the `fingerprint` of all. Without it, two arrays would break their ties alike, and correlate.
    """
    stream = _mixed(mark + np.random.SeedSequence(seed).generate_state(1, np.uint64))
    share = (_mixed(stream + places.astype(np.uint64)) >> np.uint64(11)) * 2.0**-53
    points = np.minimum(below + share * size, np.nextafter(below + size.astype(float), 0.0))
    return np.where(size > 0, points, np.nan)
