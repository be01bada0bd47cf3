"""Exact ranks along rows.

NumPy's sort is vectorised and several times faster than any argsort. So each value becomes one integer,
its leading bits followed by its position, and those integers are sorted.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula.families.numerics.compiling import inlined, kernel
from dcopula.kernels.bits import prefetch

MAX_STEPS = 2**31 - 1

_LAST = np.iinfo(np.int64).max
_LONGEST_MENDED_RUN = 32
_LOOKAHEAD = 64  # in a row larger than the cache, each write would wait for memory


class Ranking(NamedTuple):
    """Where each value stands in its row. It spans the ranks `below + 1` to `below + size`."""

    count: np.ndarray  # type: ignore[assignment]  # finite values per row
    order: np.ndarray  # their positions, from the smallest value up
    below: np.ndarray  # how many values are smaller
    size: np.ndarray  # how many are equal, itself included; 0 where it is missing

    def mean_ranks(self) -> np.ndarray:
        """Ranks from 1, ties sharing their mean, and NaN where a value is missing."""
        return _scale(self.below, self.size, np.ones(len(self.count)))

    def uniform(self) -> np.ndarray:
        """rank / (n + 1)."""
        return _scale(self.below, self.size, self.count + 1.0)

    def rows(self, chosen: np.ndarray) -> "Ranking":
        """The ranking of some of the rows."""
        return Ranking(*(part[chosen] for part in self))


def rank_rows(values: np.ndarray) -> Ranking:
    """Rank the finite values of each row of a batch."""
    position_mask = (1 << (values.shape[1] - 1).bit_length()) - 1
    keys = np.empty(values.shape, np.int64)
    count = np.empty(len(values), np.int64)
    shortened = _pack(values, position_mask, keys, count)
    keys.sort(axis=1)
    ranking = Ranking(count, keys, np.empty(values.shape, np.uint32), np.empty(values.shape, np.uint32))
    for row in np.flatnonzero(_unpack(values, position_mask, shortened, *ranking)):
        # Many values differ only in the bits that gave way to the position: one long run, sorted in full.
        keys[row] = np.argsort(np.where(np.isfinite(values[row]), values[row], np.inf))
        _unpack(values[row : row + 1], position_mask, True, *(part[row : row + 1] for part in ranking))
    return ranking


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
            if not (np.isfinite(x[row, step]) & np.isfinite(y[row, step])):
                x[row, step] = y[row, step] = np.nan


@inlined
def ordered_bits(value: float) -> int:
    """An integer that sorts as `value` does, and is the same for both zeros."""
    bits = np.float64(value).view(np.int64)
    return -(bits & _LAST) if bits < 0 else bits  # type: ignore[return-value]


@kernel
def _pack(values: np.ndarray, position_mask: int, keys: np.ndarray, count: np.ndarray) -> bool:
    """Tell whether any value lost bits to its position, as none does that was float32."""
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
    return lost & position_mask != 0


@kernel
def _unpack(
    values: np.ndarray,
    mask: int,
    shortened: bool,
    count: np.ndarray,
    keys: np.ndarray,
    below: np.ndarray,
    size: np.ndarray,
) -> np.ndarray:
    """Turn sorted keys into a ranking, in place, and tell which rows need a full sort first."""
    unsorted = np.empty(len(values), np.bool_)
    for row in range(len(values)):
        unsorted[row] = not _unpack_row(
            values[row], mask, shortened, count[row], keys[row], below[row], size[row]
        )
    return unsorted


@inlined
def _unpack_row(
    value: np.ndarray,
    mask: int,
    shortened: bool,
    n: int,
    key: np.ndarray,
    below: np.ndarray,
    size: np.ndarray,
) -> bool:
    repeats = start = 0
    for place in range(n - 1):
        repeats += (key[place] ^ key[place + 1]) & ~mask == 0
    for step in range(len(key)):
        size[step] = np.isfinite(value[step])
    while repeats and start < n:
        below[uint64(key[uint64(start)] & mask)], stop = start, start
        while stop < n and (key[uint64(start)] ^ key[uint64(stop)]) & ~mask == 0:
            ahead, stop = key[uint64(min(stop + _LOOKAHEAD, n - 1))] & mask, stop + 1
            prefetch(below, ahead)
            prefetch(size, ahead * (16 * repeats > n))
        if stop > start + 1 and not _settle(value, mask, shortened, key, start, stop, below, size):
            return False
        start = stop
    for place in range(uint64(start), uint64(len(key))):
        below[uint64(key[place] & mask)] = place
    for place in range(len(key)):
        key[place] &= mask
    return True


@inlined
def _settle(
    value: np.ndarray,
    mask: int,
    shortened: bool,
    key: np.ndarray,
    start: int,
    stop: int,
    below: np.ndarray,
    size: np.ndarray,
) -> bool:
    """Values with equal leading bits are nearly always a tie. Sort and part the others, if few."""
    equal = True
    for place in range(start + 1, stop if shortened else start):
        equal &= value[uint64(key[uint64(place)] & mask)] == value[uint64(key[uint64(start)] & mask)]
    for place in range(start + 1, start if equal else stop):
        while place > start and value[key[place] & mask] < value[key[place - 1] & mask]:
            if stop - start > _LONGEST_MENDED_RUN:
                return False
            key[place], key[place - 1] = key[place - 1], key[place]
            place -= 1
    while start < stop:
        end = stop if equal else start + 1
        while end < stop and value[key[end] & mask] == value[key[start] & mask]:
            end += 1
        for place in range(uint64(start), uint64(end)):
            below[uint64(key[place] & mask)], size[uint64(key[place] & mask)] = start, end - start
        start = end
    return True


@kernel
def _scale(below: np.ndarray, size: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    scaled = np.empty(below.shape)
    for row in range(len(below)):
        for step in range(below.shape[1]):
            rank = below[row, step] + 0.5 * (size[row, step] + 1.0)
            scaled[row, step] = rank / divisor[row] if size[row, step] else np.nan
    return scaled
