"""Exact ranks along rows.

NumPy's sort is vectorised and several times faster than any argsort. So each value becomes one integer,
its leading bits followed by its position, and those integers are sorted.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from dcopula._numerics.bits import prefetch
from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.elementary import where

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
            a, b = x[row, step], y[row, step]
            paired = np.isfinite(a) & np.isfinite(b)
            x[row, step], y[row, step] = where(paired, a, np.nan), where(paired, b, np.nan)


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
    repeats = 0
    for place in range(n - 1):
        repeats += (key[place] ^ key[place + 1]) & ~mask == 0
    if repeats:
        if not _mark_ties(value, mask, shortened, n, key, below):
            return False
        stop = n
        for place in range(n - 1, -1, -1):
            ahead = key[uint64(max(place - _LOOKAHEAD, 0))] & mask
            prefetch(below, ahead)
            prefetch(size, ahead)
            step, start = uint64(key[uint64(place)] & mask), key[uint64(place)] >> 32
            below[step], size[step], stop = start, stop - start, where(start == place, place, stop)
        for place in range(n, len(key)):
            below[uint64(key[place] & mask)], size[uint64(key[place] & mask)] = place, 0
    else:
        for step in range(len(key)):
            size[step] = np.isfinite(value[step])
        for place in range(len(key)):
            below[uint64(key[place] & mask)] = place
    for place in range(len(key)):
        key[place] &= mask
    return True


@inlined
def _mark_ties(
    value: np.ndarray, mask: int, shortened: bool, n: int, key: np.ndarray, spare: np.ndarray
) -> bool:
    """Replace each key's leading bits by the place where its tie starts.

    Ties are found without a branch, which would be mispredicted all the time, and listed in `spare`.
    """
    start, previous, count, mended = 0, ~key[0], 0, 0
    for place in range(n):
        own = key[place]
        alike = (own ^ previous) & ~mask == 0
        start, spare[uint64(count)] = max(start, place * (not alike)), place
        key[place], previous, count = start << 32 | own & mask, own, count + alike
    for k in range(count if shortened else 0):
        place = stop = int64(spare[k])
        if (
            value[uint64(key[uint64(place)] & mask)] != value[uint64(key[uint64(place - 1)] & mask)]
            and place >= mended
        ):
            start = key[place] >> 32
            while stop < n and key[stop] >> 32 == start:
                stop += 1
            if not _mend(value, key, mask, start, stop):
                return False
            mended = stop
    return True


@inlined
def _mend(value: np.ndarray, key: np.ndarray, mask: int, start: int, stop: int) -> bool:
    """Values with equal leading bits are nearly always a tie. Sort and part the others, if few."""
    for place in range(start + 1, stop):
        while place > start and value[key[place] & mask] < value[key[place - 1] & mask]:
            if stop - start > _LONGEST_MENDED_RUN:
                return False
            key[place], key[place - 1] = key[place - 1], key[place]
            place -= 1
    for place in range(start, stop):
        start = start if value[key[place] & mask] == value[key[start] & mask] else place
        key[place] = start << 32 | key[place] & mask
    return True


@kernel
def _scale(below: np.ndarray, size: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    scaled = np.empty(below.shape)
    for row in range(len(below)):
        for step in range(below.shape[1]):
            rank = below[row, step] + 0.5 * (size[row, step] + 1.0)
            scaled[row, step] = rank / divisor[row] if size[row, step] else np.nan
    return scaled
