"""What one pair's copula says of the intervals and values that are asked of its two variables."""

from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.kernels.pairs import Known, intervals

# A copula's differences over a narrower interval are mostly rounding, so that counts as a point.
_NARROWEST = 5e-5


class Within(NamedTuple):
    """A variable's probability lies above `low` and up to `high`. None stands for 0 or for 1."""

    low: np.ndarray | None
    high: np.ndarray | None

    @property
    def width(self) -> np.ndarray:
        if self.high is None:
            assert self.low is not None
            return 1.0 - self.low
        return self.high if self.low is None else np.maximum(self.high - self.low, 0.0)


#: What is asked of one variable; None if nothing is.
Side: TypeAlias = Within | Known | None
Asked = TypeVar("Asked", Within, Known)


def conditioned(copulas: Copulas, known: Known, side: Asked) -> Asked:
    """The same `side` of v, in the probabilities of its distribution once u is `known`."""
    if isinstance(side, Within):
        return Within(*(None if end is None else copulas.conditional(*known, end) for end in side))
    if not side.width.any():
        return Known.point(copulas.conditional(*known, side.centre))
    low, high = _ends_given(copulas, known, side)
    return Known(0.5 * (low + high), np.where(high - low > _NARROWEST, high - low, 0.0))


def chance(copulas: Copulas, first: Within | Known, second: Within | Known) -> np.ndarray:
    """The probability of the sides that are `Within`, times the density at those that are `Known`."""
    if isinstance(first, Within):
        return (
            _box(copulas, first, second)
            if isinstance(second, Within)
            else chance(copulas.transposed(), second, first)
        )
    if isinstance(second, Known):
        return _density(copulas, first, second)
    flip, ends = _from_zero(second)
    mirrored = copulas.mirrored(False, flip)
    return np.maximum(sum(sign * mirrored.conditional(*first, end) for sign, end in ends), 0.0)


def _box(copulas: Copulas, first: Within, second: Within) -> np.ndarray:
    (flip_u, u_ends), (flip_v, v_ends) = _from_zero(first), _from_zero(second)
    mirrored = copulas.mirrored(flip_u, flip_v)
    return np.maximum(sum(a * b * mirrored.evaluate("cdf", u, v) for a, u in u_ends for b, v in v_ends), 0.0)


def _density(copulas: Copulas, first: Known, second: Known) -> np.ndarray:
    """Its mean over any intervals."""
    found = copulas.evaluate("pdf", first.centre, second.centre)
    for ordered, known, tied in ((copulas.transposed(), second, first), (copulas, first, second)):
        if tied.width.any():
            low, high = _ends_given(ordered, known, tied)
            np.divide(high - low, tied.width, found, where=tied.width > 0)
    return found


def _ends_given(copulas: Copulas, known: Known, tied: Known) -> tuple[np.ndarray, np.ndarray]:
    low, high = (copulas.conditional(*known, end) for end in intervals(*tied))
    return low, np.maximum(low, high)


def _from_zero(side: Within) -> tuple[bool, list[tuple[float, np.ndarray]]]:
    """Whether to mirror the variable, and the signed intervals from 0 that then add up to the side.

    An upper tail is mirrored, as 1 − u − v + C cancels just where it matters.
    """
    if side.low is None or side.high is None:
        return side.high is None, [(1.0, side.width)]
    return False, [(1.0, side.high), (-1.0, np.minimum(side.low, side.high))]
