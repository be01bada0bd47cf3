"""The one-point distribution in two passes: its range and mean, then its histogram and central moments."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dcopula._numerics.batches import flat_floats
from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import minimum, where

_BATCH = 2**15
_EMPTY = 1e-6  # of the mean density; less is an empty cell's rounding
_TABLES = 4  # neighbours often fall in one bin, and would wait for each other in a single table


class Logarithmic(NamedTuple):
    """So many bins, evenly spaced in the logarithm of the density."""

    bins: int


#: A number of equal bins, or logarithmic ones, or the edges.
Bins = int | Logarithmic | np.ndarray


class Plan(NamedTuple):
    mean: float
    edges: np.ndarray
    #: The value of an empty cell, from which logarithmic bins count: 0, or −1 for a density contrast.
    origin: float = 0.0


def survey(values: np.ndarray, *, bins: Bins) -> np.ndarray:
    """The count, sum, least and greatest of the finite values, and their least above 0 and above −1."""
    parts, above = [], np.full(2, np.inf)
    for v in _finite(values):
        parts.append((len(v), v.sum(), v.min(initial=np.inf), v.max(initial=-np.inf)))
        if isinstance(bins, Logarithmic):
            above = np.minimum(above, [v.min(initial=np.inf, where=v > origin) for origin in (0, -1)])
    count, total, least, greatest = np.transpose(parts)
    return np.array([count.sum(), total.sum(), least.min(), greatest.max(), *above])


def plan(surveys: Iterable[np.ndarray], *, bins: Bins) -> Plan:
    """The mean, and the edges of the bins."""
    count, total, least, greatest, above_zero, above_minus_one = np.array(list(surveys)).T
    low, high = (least.min(), greatest.max()) if count.sum() else (0.0, 0.0)
    mean = float(np.clip(total.sum() / count.sum(), low, high)) if count.sum() else np.nan
    if isinstance(bins, Logarithmic):
        origin, least_filled = (0.0, above_zero.min()) if low >= 0 else (-1.0, above_minus_one.min())
        return Plan(mean, _logarithmic_edges(origin, low, least_filled, high, mean, bins.bins), origin)
    # A range of a few floats has no room for bins.
    margin = 0.0 if high - low > 1e-10 * max(abs(low), abs(high)) else 0.5 * max(abs(low), 1.0)
    return Plan(mean, np.histogram_bin_edges([low - margin, high + margin], bins))


def tally(values: np.ndarray, planned: Plan, *, bins: Bins) -> np.ndarray:
    """The count, the sums of the second to fourth powers about the mean, and the histogram."""
    mean, edges, even = planned.mean, planned.edges.copy(), isinstance(bins, int)
    powers, counts = np.zeros(4), np.zeros((_TABLES, len(edges) - 1), np.int64)
    for batch in _finite(values):
        powers += _powers(batch, mean)
        if even:
            _count_evenly(batch, edges, counts)
        else:
            counts[0] += np.histogram(batch, edges)[0]
    return np.append(powers, counts.sum(axis=0))


@np.errstate(invalid="ignore")  # a field without values is just NaN
def summarize(sums: np.ndarray, planned: Plan) -> dict[str, np.ndarray]:
    """The variables of the one-point distribution."""
    mean, edges, origin = planned
    count, (variance, third, fourth) = sums[0], sums[1:4] / sums[0]
    scale, connected = variance if variance else np.nan, fourth - 3.0 * variance**2
    found = {
        "pdf": sums[4:] / count / np.diff(edges),
        "value": 0.5 * (edges[:-1] + edges[1:]),
        "width": np.diff(edges),
        "origin": origin,
        "n": count,
        "mean": mean,
        "variance": variance,
        "skewness": third / scale**1.5,
        "kurtosis": connected / scale**2,
        "s3": third / scale**2,
        "s4": connected / scale**3,
    }
    return {name: np.asarray(value) for name, value in found.items()}


def _logarithmic_edges(
    origin: float, low: float, least_filled: float, high: float, mean: float, bins: int
) -> np.ndarray:
    """Empty cells have no logarithm. If there are any, the first bin reaches down to them."""
    if low < origin:
        raise ValueError(
            f'bins="log" needs a density, or a density contrast of at least -1, but the field falls to '
            f"{low:g}. Give a number of equal bins, or their edges."
        )
    if high == origin:
        return origin + np.append(0.0, np.geomspace(0.5, 1.0, bins))
    has_empty, top = low == origin, high - origin
    bottom = max(least_filled - origin, _EMPTY * (mean - origin)) if has_empty else low - origin
    bottom = bottom if top - bottom > 1e-10 * max(top, -origin) else 0.5 * top  # room for the bins
    edges = origin + np.geomspace(bottom, top, bins + 1 - has_empty)
    # Rounding must leave no value outside.
    edges[0], edges[-1] = least_filled if bottom == least_filled - origin else edges[0], high
    return np.append(origin, edges) if has_empty else edges


def _finite(values: np.ndarray) -> Iterator[np.ndarray]:
    """In batches that stay in the cache."""
    rows = max(1, _BATCH * len(values) // values.size)
    for start in range(0, len(values), rows):
        batch = flat_floats(values[start : start + rows])
        yield batch if (finite := np.isfinite(batch)).all() else batch[finite]


@kernel
def _powers(values: np.ndarray, mean: float) -> tuple[float, float, float, float]:
    second = third = fourth = 0.0
    for k in range(len(values)):
        square = (values[k] - mean) ** 2
        second, third = accumulate(second, square), accumulate(third, square * (values[k] - mean))
        fourth = accumulate(fourth, square * square)
    return float(len(values)), second, third, fourth


@kernel
def _count_evenly(values: np.ndarray, edges: np.ndarray, counts: np.ndarray) -> None:
    """The edges are evenly spaced, and enclose all values."""
    last, found = len(edges) - 2, np.empty(len(values), np.uint32)
    least, span = edges[0], edges[-1] - edges[0]
    for k in range(len(values)):
        found[k] = np.int32(minimum(last, (values[k] - least) / span * (last + 1)))
    for k in range(len(values)):
        bin_ = found[k]
        # Rounding can put a value on an edge into the wrong bin.
        if (values[k] < edges[bin_]) | (values[k] >= edges[bin_ + np.uint32(1)]):
            bin_ = np.uint32(min(max(bin_ + where(values[k] < edges[bin_], -1, 1), 0), last))
        counts[k & (_TABLES - 1), bin_] += 1
