"""Counts the pairs of cells at given offsets by their codes, and sums their products."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import kernel
from dcopula.fields.kernels.cell_records import Cells
from dcopula.fields.kernels.shifted import dot, dots

_MOST_OFFSETS = 1024  # in one pass over a tile, so that 32-bit counters cannot overflow
_GROUP_SPAN = 48  # cells, which bounds the halo however far the offsets reach


class OffsetGroup(NamedTuple):
    """Offsets so near each other that one box holds all their partners of a tile."""

    low: np.ndarray  # the smallest component along each axis
    high: np.ndarray
    rows: dict[int, np.ndarray]  # the offsets by row of the result

    def shifts(self, box: Sequence[int]) -> dict[int, np.ndarray]:
        """The offsets of each row, as steps through the flattened box of partners."""
        return {
            row: np.ravel_multi_index(tuple((offsets - self.low).T), box)
            for row, offsets in self.rows.items()
        }


class PairSums(NamedTuple):
    """What some pairs (a, b) add to each row."""

    counts: np.ndarray  # (row, code, code)
    #: By row: Σab, Σa² and Σb² of the ranks; Σab, Σa and Σb of the values.
    moments: np.ndarray

    @classmethod
    def zeros(cls, rows: int, bins: int) -> "PairSums":
        return cls(np.zeros((rows, 2 * bins, 2 * bins), np.int64), np.zeros((rows, 2, 3)))


def group_offsets(rows: list[np.ndarray]) -> list[OffsetGroup]:
    """Sort the offsets of all rows into groups."""
    offsets = np.concatenate(rows)
    row = np.repeat(np.arange(len(rows)), [len(part) for part in rows])
    _, label = np.unique((offsets - offsets.min(axis=0)) // _GROUP_SPAN, axis=0, return_inverse=True)
    order = np.argsort(label, kind="stable")
    groups = []
    for members in np.split(order, np.flatnonzero(np.diff(label[order])) + 1):
        by_row = {int(k): offsets[members[row[members] == k]] for k in np.unique(row[members])}
        groups.append(OffsetGroup(offsets[members].min(axis=0), offsets[members].max(axis=0), by_row))
    return groups


def sum_pairs(boxes: Iterable[np.ndarray], *, groups: list[OffsetGroup], rows: int, bins: int) -> PairSums:
    """Pair every cell of a tile. `boxes` gives the tile, then for each group the box of its partners."""
    boxes, sums = iter(boxes), PairSums.zeros(rows, bins)
    near, margins = Cells.of(next(boxes)), None
    for group, box in zip(groups, boxes, strict=True):
        far = Cells.of(box)
        # In a periodic box the partners at any one offset are all the cells once.
        margins = (
            np.transpose([_margin(side, near.rank.shape) for side in (near, far)])
            if margins is None
            else margins
        )
        by_row = group.shifts(box.shape)
        own, shifts = list(by_row), list(by_row.values())
        sums.counts[own] += count_pairs(near.code, far.code, shifts, 2 * bins)
        sums.moments[own, 0, 0] += dots(near.rank, far.rank, shifts, quick=True)
        sums.moments[own, 1, 0] += dots(near.value, far.value, shifts)
        sums.moments[own, :, 1:] += np.multiply.outer(list(map(len, shifts)), margins)
    return sums


def count_pairs(near: np.ndarray, far: np.ndarray, rows: list[np.ndarray], codes: int) -> np.ndarray:
    """The table of the pairs' codes, for each row of shifts."""
    counts = np.zeros((len(rows), codes, codes), np.int64)
    shifts, row = np.concatenate(rows), np.repeat(np.arange(len(rows)), list(map(len, rows)))
    start = 0
    while start < len(shifts):
        # A pass takes one row's shifts, or else the next four, whose tables still fit the cache.
        in_row = min(row.searchsorted(row[start], "right") - start, _MOST_OFFSETS)
        taken, tables = (in_row & -4, 2) if in_row >= 4 else (min(4, len(shifts) - start), 4)
        found = np.zeros((tables, codes, codes), np.uint32)
        _count(near, far, shifts[start : start + taken], found)
        for own, table in zip(row[start : start + taken], found, strict=False):
            counts[own] += table
        start += taken
    return counts


def _margin(cells: Cells, shape: tuple[int, ...]) -> tuple[float, float]:
    corner = tuple(map(slice, shape))
    rank = np.ascontiguousarray(cells.rank[corner])
    return dot(rank, cells.rank, np.zeros(1, int)), cells.value[corner].sum(dtype=float)


@kernel
def _count(near: np.ndarray, far: np.ndarray, shifts: np.ndarray, tables: np.ndarray) -> None:
    """All offsets run over one line while it is in cache, four at a time.

    They take the tables in turn, since neighbours often hit one counter and would wait for each other.
    """
    partner, length, codes = far.ravel(), uint64(near.shape[2]), tables.shape[2]
    flat = tables.reshape(len(tables), -1)
    a, b, c, d = flat[0], flat[1], flat[2 % len(tables)], flat[3 % len(tables)]
    for x in range(near.shape[0]):
        for y in range(near.shape[1]):
            corner = (x * far.shape[1] + y) * far.shape[2]
            for k in range(0, len(shifts) - 3, 4):
                p, q = uint64(corner + shifts[k]), uint64(corner + shifts[k + 1])
                r, s = uint64(corner + shifts[k + 2]), uint64(corner + shifts[k + 3])
                for z in range(length):
                    line = uint64(near[x, y, z] * codes)
                    a[line + partner[p + z]] += 1
                    b[line + partner[q + z]] += 1
                    c[line + partner[r + z]] += 1
                    d[line + partner[s + z]] += 1
            for k in range(len(shifts) & -4, len(shifts)):
                p = uint64(corner + shifts[k])
                for z in range(length):
                    flat[k, uint64(near[x, y, z] * codes) + partner[p + z]] += 1
