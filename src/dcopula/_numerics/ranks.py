"""Exact ranks along rows.

NumPy's sort is vectorised and several times faster than any argsort. So each value becomes one integer key,
a coarse version of it followed by its position, and the keys are sorted. The few values that the keys cannot
tell apart are then put in order one by one.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint32, uint64

from dcopula._numerics.bits import greatest, least, prefetch
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import minimum, where

MAX_STEPS = 2**31 - 1

_LAST = np.iinfo(np.int64).max
# Keys of 32 bits sort twice as fast. In longer rows, the positions leave too few bits for the values.
_LONGEST_WITH_SHORT_KEYS = 2**14
_LOOKAHEAD = 64
_ONE = np.uint64(1)
_BLOCK = 128  # keys that are searched for repeats at once


class Ranking(NamedTuple):
    """Where each value stands in its row. It spans the ranks `below + 1` to `below + size`."""

    count: np.ndarray  # type: ignore[assignment]  # finite values per row
    order: np.ndarray  # their positions, from the smallest value up
    below: np.ndarray  # how many values are smaller
    size: np.ndarray  # how many are equal, itself included; 0 where it is missing
    tied_pairs: np.ndarray  # per row

    def mean_ranks(self) -> np.ndarray:
        """Ranks from 1, ties sharing their mean, and NaN where a value is missing."""
        return _scale(self.below, self.size, np.ones(len(self.count)))

    def uniform(self) -> np.ndarray:
        """rank / (n + 1)."""
        return _scale(self.below, self.size, self.count + 1.0)

    def rows(self, chosen: np.ndarray) -> "Ranking":
        """The ranking of some of the rows."""
        return Ranking(*(part[chosen] for part in self))

    def put(self, rows: np.ndarray, other: "Ranking") -> None:
        """Replace some of the rows."""
        for ours, theirs in zip(self, other, strict=True):
            ours[rows] = theirs


def rank_rows(values: np.ndarray) -> Ranking:
    """Rank the finite values of each row of a batch."""
    ways = (_short_keys, _long_keys, _exact_keys)
    return _rank_by(ways if values.shape[1] <= _LONGEST_WITH_SHORT_KEYS else ways[1:], values)


def rank_pairs(x: np.ndarray, y: np.ndarray) -> tuple[Ranking, Ranking]:
    """Rank both on the steps that both have. The other steps become NaN in both."""
    drop_unpaired(x, y)
    return rank_rows(x), rank_rows(y)


@kernel
def drop_unpaired(x: np.ndarray, y: np.ndarray) -> None:
    """Set both to NaN wherever either is missing."""
    for row in range(len(x)):
        unpaired = 0
        for step in range(x.shape[1]):
            unpaired += not (np.isfinite(x[row, step]) & np.isfinite(y[row, step]))
        for step in range(x.shape[1] if unpaired else 0):
            a, b = x[row, step], y[row, step]
            paired = np.isfinite(a) & np.isfinite(b)
            x[row, step], y[row, step] = where(paired, a, np.nan), where(paired, b, np.nan)


@inlined
def ordered_bits(value: float) -> int:
    """An integer that sorts as `value` does, and is the same for both zeros."""
    bits = np.float64(value).view(np.int64)
    return -(bits & _LAST) if bits < 0 else bits  # type: ignore[return-value]


@inlined
def extremes(values: np.ndarray, row: int) -> tuple[float, float, int]:
    """The least and the greatest of a row's finite values, and their number."""
    first = count = 0
    while first < values.shape[1] and not np.isfinite(values[row, first]):
        first += 1
    if first == values.shape[1]:
        return np.inf, -np.inf, 0
    # A missing value counts as the first one that is not. With infinities the loop would not be vectorised.
    low = high = stand_in = values[row, first]
    for step in range(values.shape[1]):
        value, finite = values[row, step], np.isfinite(values[row, step])
        low, high = least(low, where(finite, value, stand_in)), greatest(high, where(finite, value, stand_in))
        count += finite
    return low, high, count


#: Of values, the mask of the positions, and a count to fill in: the keys, and whether they are exact.
_Keys = Callable[[np.ndarray, int, np.ndarray], tuple[np.ndarray, bool]]


def _rank_by(ways: Sequence[_Keys], values: np.ndarray) -> Ranking:
    """By the first of the `ways`, and by the next in the rows where its keys leave too much disorder."""
    rows, steps = values.shape
    position_mask, count = (1 << (steps - 1).bit_length()) - 1, np.empty(rows, np.int64)
    keys, exact = ways[0](values, position_mask, count)
    keys.sort(axis=1)
    order, below, size = (np.empty(values.shape, np.int32) for _ in range(3))
    ranking = Ranking(count, order, below, size, np.empty_like(count))
    _unpacker(keys.dtype.name)(values, keys, position_mask, exact, *ranking)
    if len(unsorted := np.flatnonzero(ranking.tied_pairs < 0)):
        ranking.put(unsorted, _rank_by(ways[1:], values[unsorted]))
    return ranking


def _short_keys(values: np.ndarray, position_mask: int, count: np.ndarray) -> tuple[np.ndarray, bool]:
    _pack_levels(values, position_mask + 1, count, keys := np.empty(values.shape, np.int32))
    return keys, False


def _long_keys(values: np.ndarray, position_mask: int, count: np.ndarray) -> tuple[np.ndarray, bool]:
    keys = np.empty(values.shape, np.int64)
    return keys, _pack_leading_bits(values, position_mask, count, keys)


def _exact_keys(values: np.ndarray, position_mask: int, count: np.ndarray) -> tuple[np.ndarray, bool]:
    """The slow way, for values that differ in their last bits alone."""
    finite = np.isfinite(values)
    count[:] = finite.sum(axis=1)
    levels = np.array([np.unique(row, return_inverse=True)[1] for row in np.where(finite, values, np.inf)])
    return levels * (position_mask + 1) + np.arange(values.shape[1]), True


@kernel
def _pack_levels(values: np.ndarray, positions: int, count: np.ndarray, keys: np.ndarray) -> None:
    """The range of each row is cut into even levels. The one above them is for missing values."""
    middle = 2**31 // positions - 2.0
    for row in range(len(values)):
        low, high, count[row] = extremes(values, row)
        # In halves, as the whole range may be more than a float holds.
        scale = minimum(2.0 * middle / (0.5 * high - 0.5 * low), 1e300)
        for step in range(values.shape[1]):
            value = values[row, step]
            level = where(np.isfinite(value), (0.5 * value - 0.5 * low) * scale - middle, middle + 1.0)
            keys[row, step] = int32(int32(level) * int32(positions)) + int32(step)


@kernel
def _pack_leading_bits(values: np.ndarray, position_mask: int, count: np.ndarray, keys: np.ndarray) -> bool:
    """Tell whether no value lost bits to its position, as none does that was float32."""
    lost = 0
    for row in range(len(values)):
        finite = 0
        for step in range(values.shape[1]):
            value = values[row, step]
            bits = ordered_bits(value) if np.isfinite(value) else _LAST & ~position_mask
            finite += np.isfinite(value)
            lost |= bits
            keys[row, step] = (bits & ~position_mask) | step
        count[row] = finite
    return lost & position_mask == 0


@cache
def _unpacker(key_type: str) -> Callable[..., None]:
    as_key = np.dtype(key_type).type

    @partial(kernel, variant=key_type)
    def unpack(
        values: np.ndarray,
        keys: np.ndarray,
        mask: int,
        exact: bool,
        count: np.ndarray,
        order: np.ndarray,
        below: np.ndarray,
        size: np.ndarray,
        tied_pairs: np.ndarray,
    ) -> None:
        """Turn sorted keys into a ranking. `tied_pairs` is −1 in a row that they leave far out of order."""
        for row in range(len(values)):
            key, found = keys[row], uint64(0)
            for place in range(len(key)):
                order[row, place] = key[place] & mask
            # List the places whose level is that of the one before, over the keys that are done with.
            for start in range(0, count[row] - 1, _BLOCK):
                first, stop, repeats = uint64(start), uint64(min(start + _BLOCK, count[row] - 1)), as_key(0)
                for place in range(first, stop):
                    repeats = as_key(repeats + (as_key((key[place] ^ key[place + _ONE]) & ~mask) == 0))
                for place in range(first, stop if repeats else first):
                    alike, key[found] = (key[place] ^ key[place + _ONE]) & ~mask == 0, place + _ONE
                    found += uint64(alike)
            tied_pairs[row] = _settle(values[row], key[:found], exact, order[row], below[row], size[row])

    return unpack


@inlined
def _settle(
    value: np.ndarray,
    repeats: np.ndarray,
    exact: bool,
    order: np.ndarray,
    below: np.ndarray,
    size: np.ndarray,
) -> int:
    """Sort in the values at the places of the `repeats`, rank the row, and tell how many pairs are tied."""
    moves = tied = 0
    for k in range(0 if exact else len(repeats)):
        place, step = uint64(repeats[k]), order[uint64(repeats[k])]
        while place and value[uint32(step)] < value[uint32(order[place - _ONE])]:
            order[place], place, moves = order[place - _ONE], place - _ONE, moves + 1
        order[place] = step
        if moves > len(order):
            return -1
    for step in range(len(order)):
        size[step] = np.isfinite(value[step])
    is_long = len(order) > _LONGEST_WITH_SHORT_KEYS  # then each write would wait for memory
    for place in range(len(order)):
        if is_long:
            prefetch(below, order[uint64(min(place + _LOOKAHEAD, len(order) - 1))])
        below[uint32(order[place])] = place
    ties = uint64(len(repeats) * exact)
    for k in range(0 if exact else len(repeats)):
        at = repeats[ties] = repeats[k]
        ties += uint64(value[uint32(order[uint64(at)])] == value[uint32(order[uint64(at - 1)])])
    # Downwards a tie learns where it stops, and upwards where it starts.
    start = stop = last = -1
    for k in range(int64(ties) - 1, -1, -1):
        at = int64(repeats[uint64(k)])
        if is_long:
            prefetch(size, order[uint64(max(at - _LOOKAHEAD, 0))])
        stop, last = where(at == last - 1, stop, at + 1), at
        size[uint32(order[uint64(at)])] = stop
    last = -1
    for k in range(int64(ties)):
        at = int64(repeats[k])
        if is_long:
            ahead = order[uint64(min(at + _LOOKAHEAD, len(order) - 1))]
            prefetch(below, ahead)
            prefetch(size, ahead)
        start, last, own = where(at == last + 1, start, at - 1), at, uint32(order[uint64(at)])
        below[own], tied = start, tied + at - start
        size[own] = size[uint32(order[uint64(start)])] = size[own] - start
    return tied


@kernel
def _scale(below: np.ndarray, size: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    scaled = np.empty(below.shape)
    for row in range(len(below)):
        whole = divisor[row]
        for step in range(below.shape[1]):
            tied = np.float64(size[row, step])
            scaled[row, step] = where(tied > 0.0, below[row, step] + 0.5 * tied + 0.5, np.nan) / whole
    return scaled
