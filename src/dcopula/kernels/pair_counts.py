"""Counts the pairs of cells at given offsets by their quantile bins, and sums their products.

Of the N ranks, a cell's value spans a stretch. Its *code* is k if that lies within bin k and stops short
of its upper edge, and `bins + k` if it starts in bin k and reaches that edge or beyond. At most one value
reaches each edge from below, so counts per code say exactly how to share it among the bins afterwards.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import DTypeLike

from dcopula.families.numerics.compiling import accumulate, kernel
from dcopula.kernels.convolution import as_3d, require_finite
from dcopula.kernels.global_ranks import Standing

_MOST_OFFSETS = 1024  # in one pass over a tile, so that 32-bit counters cannot overflow
_GROUP_SPAN = 48  # cells, which bounds the halo however far the offsets reach


class OffsetGroup(NamedTuple):
    """Offsets so near each other that one box holds all their partners of a tile."""

    low: np.ndarray  # the smallest component along each axis
    high: np.ndarray
    rows: dict[int, np.ndarray]  # the offsets by row of the result


class PairSums(NamedTuple):
    """What the pairs of one tile add to each row, and its cells to the margin."""

    counts: np.ndarray  # (row, code, code)
    rank_products: np.ndarray
    value_products: np.ndarray
    cells: np.ndarray  # (code,)
    rank_squares: float
    values: float

    def plus(self, other: "PairSums") -> "PairSums":
        return PairSums(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


def cell_type(values: DTypeLike) -> np.dtype:
    """All that counting needs to know of a cell. `rank` is twice the distance from the middle rank."""
    return np.dtype(
        [("code", np.uint32), ("rank", np.float32), ("value", np.result_type(values, np.float32))]
    )


def describe_cells(values: np.ndarray, standing: Standing, *, bins: int) -> np.ndarray:
    """The code, rank and value of each cell."""
    require_finite(values)
    cells = np.empty(values.shape, cell_type(values.dtype))
    flat, below, size = cells.reshape(-1), standing.below.ravel(), standing.size.ravel()
    flat["value"] = values.ravel()
    for start in range(0, len(flat), 2**16):
        part = slice(start, start + 2**16)
        flat["code"][part], flat["rank"][part] = _code_and_rank(
            below[part].astype(np.int64), size[part].astype(np.int64), standing.total, bins
        )
    return cells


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
    boxes, codes = iter(boxes), 2 * bins
    code, rank, value = _columns(next(boxes))
    counts, products = np.zeros((rows, codes, codes), np.int64), np.zeros((2, rows))
    for group, box in zip(groups, boxes, strict=True):
        far_code, far_rank, far_value = _columns(box)
        for row, offsets in group.rows.items():
            shifts = np.ravel_multi_index(tuple((offsets - group.low).T), box.shape)
            for start in range(0, len(shifts), _MOST_OFFSETS):
                some = shifts[start : start + _MOST_OFFSETS].copy()
                counts[row] += _count(code, far_code, some, codes).reshape(2, codes, codes).sum(0, np.int64)
            products[0, row] += _dot_kernel(rank.dtype.name)(rank, far_rank, shifts)
            products[1, row] += _dot_kernel(value.dtype.name)(value, far_value, shifts)
    rank_squares = _dot_kernel(rank.dtype.name)(rank, rank, np.zeros(1, np.intp))
    cells = np.bincount(code.ravel(), minlength=codes)
    return PairSums(counts, products[0], products[1], cells, rank_squares, float(value.sum(dtype=np.float64)))


def _columns(cells: np.ndarray) -> list[np.ndarray]:
    return [
        as_3d(part) for part in (cells["code"].astype(np.uint16), cells["rank"].copy(), cells["value"].copy())
    ]


@kernel
def _code_and_rank(
    below: np.ndarray, size: np.ndarray, total: int, bins: int
) -> tuple[np.ndarray, np.ndarray]:
    code, rank = np.empty(len(below), np.uint16), np.empty(len(below), np.float32)
    for k in range(len(below)):
        # Both operands are exact and division rounds correctly, so this is the integer quotient.
        first = np.int64(np.float64(below[k] * bins) / total)
        code[k] = first + bins * ((below[k] + size[k]) * bins >= (first + 1) * total)
        rank[k] = 2 * below[k] + size[k] - total
    return code, rank


@kernel
def _count(near: np.ndarray, far: np.ndarray, shifts: np.ndarray, codes: int) -> np.ndarray:
    """All offsets run over one line while it is in cache, four at a time.

    They alternate between two tables, since neighbours often hit one counter and would wait for each other.
    """
    tables, second = np.zeros(2 * codes * codes, np.uint32), uint64(codes * codes)
    partner, length = far.ravel(), uint64(near.shape[2])
    for x in range(near.shape[0]):
        for y in range(near.shape[1]):
            corner = (x * far.shape[1] + y) * far.shape[2]
            for k in range(0, len(shifts) - 3, 4):
                p, q = uint64(corner + shifts[k]), uint64(corner + shifts[k + 1])
                r, s = uint64(corner + shifts[k + 2]), uint64(corner + shifts[k + 3])
                for z in range(length):
                    line = uint64(near[x, y, z] * codes)
                    tables[line + partner[p + z]] += 1
                    tables[line + partner[q + z] + second] += 1
                    tables[line + partner[r + z]] += 1
                    tables[line + partner[s + z] + second] += 1
            for k in range(len(shifts) // 4 * 4, len(shifts)):
                p = uint64(corner + shifts[k])
                for z in range(length):
                    tables[uint64(near[x, y, z] * codes) + partner[p + z]] += 1
    return tables


@cache
def _dot_kernel(dtype: str) -> Callable[..., float]:
    @partial(kernel, variant=dtype)
    def dot(near: np.ndarray, far: np.ndarray, shifts: np.ndarray) -> float:
        """Σ near × far over all pairs. A cell's partners are summed first, which saves the products."""
        partner, length = far.ravel(), uint64(near.shape[2])
        sums, total = np.empty(near.shape[2]), 0.0
        for x in range(near.shape[0]):
            for y in range(near.shape[1]):
                corner = (x * far.shape[1] + y) * far.shape[2]
                sums[:] = 0.0
                for k in range(0, len(shifts) - 3, 4):
                    p, q = uint64(corner + shifts[k]), uint64(corner + shifts[k + 1])
                    r, s = uint64(corner + shifts[k + 2]), uint64(corner + shifts[k + 3])
                    for z in range(length):
                        first = np.float64(partner[p + z]) + partner[q + z]
                        sums[z] += first + (np.float64(partner[r + z]) + partner[s + z])
                for k in range(len(shifts) // 4 * 4, len(shifts)):
                    p = uint64(corner + shifts[k])
                    for z in range(length):
                        sums[z] += partner[p + z]
                for z in range(length):
                    total = accumulate(total, sums[z] * near[x, y, z])
        return total

    return dot
