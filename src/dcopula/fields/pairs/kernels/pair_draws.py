"""Draws random pairs of cells, tile by tile, so that the draw depends on the seed and the field alone."""

from collections.abc import Iterable, Sequence

import numpy as np

from dcopula.fields.kernels.cell_records import require_finite
from dcopula.fields.kernels.pair_counts import OffsetGroup

_MOST_AT_ONCE = 2**20


def allot_pairs(available: Sequence[np.ndarray], *, pairs: int, seed: int) -> np.ndarray:
    """Of the pairs that are `available` by (tile, group, row), how many to draw."""
    rng, odds = np.random.default_rng(seed), np.array(available, float)
    allotted = np.zeros(odds.shape, np.int64)
    for row in range(odds.shape[-1]):
        if not (total := odds[..., row].sum()):
            raise ValueError("No two cells with values are that far apart. Choose smaller separations.")
        allotted[..., row] = rng.multinomial(pairs, odds[..., row].ravel() / total).reshape(odds.shape[:2])
    return allotted


def draw_pairs(
    boxes: Iterable[np.ndarray],
    allotted: np.ndarray,
    *,
    groups: list[OffsetGroup],
    seed: list[int],
    either_way: bool,
    periodic: bool,
) -> list[np.ndarray]:
    """For each row, the values at both ends of this tile's pairs, as two rows."""
    rng, boxes = np.random.default_rng(seed), iter(boxes)
    tile = next(boxes)
    starts = np.flatnonzero(np.isfinite(tile))
    drawn: list[list[np.ndarray]] = [[np.empty((2, 0))] for _ in range(allotted.shape[1])]
    for group, counts, box in zip(groups, allotted, boxes, strict=True):
        if periodic:
            require_finite(tile)
            require_finite(box)
        for row, offsets in group.rows.items():
            wanted, tries = counts[row], counts[row]
            while wanted:
                near = np.array(np.unravel_index(rng.choice(starts, min(tries, _MOST_AT_ONCE)), tile.shape))
                far = near + (rng.choice(offsets, near.shape[1]) - group.low).T
                ends = np.stack([tile[tuple(near)], box[tuple(far)]])
                ends = ends[:, np.isfinite(ends[1])][:, :wanted]
                drawn[row].append(rng.permuted(ends, axis=0) if either_way else ends)
                wanted, tries = wanted - ends.shape[1], min(2 * tries, _MOST_AT_ONCE)
    return [np.concatenate(parts, axis=1) for parts in drawn]
