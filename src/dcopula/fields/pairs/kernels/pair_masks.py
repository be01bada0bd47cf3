"""Pairs in a field with edges or holes, where each side is made uniform over the pairs really used.

A first pass weighs the cells' fine rank bins by their numbers of partners. That gives each row tables
from fine bins to codes and ranks, by which the second pass counts as in a periodic box.
"""

from collections.abc import Iterable

import numpy as np

from dcopula.fields.kernels.cell_records import Cells, as_3d, code_and_rank, codes_by_rank
from dcopula.fields.kernels.pair_counts import OffsetGroup, PairSums, count_pairs
from dcopula.fields.kernels.shifted import dot

#: Cells are described with this many bins, whose codes fit 16 bits.
FINE_BINS = 2**15


def weigh(boxes: Iterable[np.ndarray], *, groups: list[OffsetGroup], rows: int) -> np.ndarray:
    """For each row and side, the number of pairs by that side's fine code."""
    boxes = iter(boxes)
    tile, weights = next(boxes), np.zeros((rows, 2, 2 * FINE_BINS))
    inside = np.isfinite(tile["value"])
    for group, box in zip(groups, boxes, strict=True):
        far_inside = np.isfinite(box["value"])
        for row, offsets in group.rows.items():
            partners = np.zeros(tile.shape, np.uint32), np.zeros(box.shape, np.uint32)
            for corner in offsets - group.low:
                shifted = tuple(slice(a, a + n) for a, n in zip(corner, tile.shape, strict=True))
                paired = inside & far_inside[shifted]
                partners[0][...] += paired
                partners[1][shifted] += paired
            for side, records in enumerate((tile, box)):
                weights[row, side] += np.bincount(
                    records["code"].ravel(), partners[side].ravel(), 2 * FINE_BINS
                )
    return weights


def recode(weights: np.ndarray, *, bins: int, either_way: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each row and side, the code and the rank of each fine code."""
    weights = (weights + weights[:, ::-1] if either_way else weights).astype(float)
    codes, ranks = np.empty(weights.shape, np.uint16), np.empty(weights.shape, np.float32)
    order = codes_by_rank(FINE_BINS)
    for index in np.ndindex(weights.shape[:2]):
        size = weights[index][order]
        codes[index][order], ranks[index][order] = code_and_rank(
            size.cumsum() - size, size, max(size.sum(), 1.0), bins
        )
    return codes, ranks


def sum_pairs(
    boxes: Iterable[np.ndarray],
    tables: tuple[np.ndarray, np.ndarray],
    *,
    groups: list[OffsetGroup],
    rows: int,
    bins: int,
) -> PairSums:
    """As `pair_counts.sum_pairs`. Missing cells get a code of their own, which is then left out."""
    boxes, sums = iter(boxes), PairSums.zeros(rows, bins)
    tile = Cells.of(next(boxes))
    for group, box in zip(groups, boxes, strict=True):
        partners = Cells.of(box)
        for row, shifts in group.shifts(box.shape).items():
            near, near_inside = _recoded(tile, tables[0][row, 0], tables[1][row, 0], bins)
            far, far_inside = _recoded(partners, tables[0][row, 1], tables[1][row, 1], bins)
            sums.counts[row] += count_pairs(near.code, far.code, [shifts], 2 * bins + 1)[0, :-1, :-1]
            factors = [
                [(near.rank, far.rank), (near.rank**2, far_inside), (near_inside, far.rank**2)],
                [(near.value, far.value), (near.value, far_inside), (near_inside, far.value)],
            ]
            sums.moments[row] += [[dot(a, b, shifts) for a, b in kind] for kind in factors]
    return sums


def count_valid(boxes: Iterable[np.ndarray], *, groups: list[OffsetGroup], rows: int) -> np.ndarray:
    """The number of a tile's pairs by group and row, from boxes of values."""
    inside = (as_3d(np.isfinite(box).astype(np.float32, order="C")) for box in boxes)
    tile, counts = next(inside), np.zeros((len(groups), rows))
    for k, (group, box) in enumerate(zip(groups, inside, strict=True)):
        for row, shifts in group.shifts(box.shape[3 - len(group.low) :]).items():
            counts[k, row] = dot(tile, box, shifts)
    return counts


def _recoded(cells: Cells, codes: np.ndarray, ranks: np.ndarray, bins: int) -> tuple[Cells, np.ndarray]:
    inside = np.isfinite(cells.value)
    code = np.where(inside, codes[cells.code], np.uint16(2 * bins))
    return Cells(code, ranks[cells.code] * inside, np.where(inside, cells.value, 0)), inside.astype(
        np.float32
    )
