"""Draws random pairs of cells, tile by tile, so that the draw depends on the seed and the shape alone."""

from collections.abc import Iterable

import numpy as np

from dcopula.kernels.convolution import require_finite
from dcopula.kernels.pair_counts import OffsetGroup


def allot_pairs(
    pairs: int, tile_sizes: list[int], groups: list[OffsetGroup], rows: int, seed: int
) -> np.ndarray:
    """How many of each row's pairs start in each tile and use each group: (tile, group, row)."""
    rng = np.random.default_rng(seed)
    allotted = np.empty((len(tile_sizes), len(groups), rows), np.int64)
    for row in range(rows):
        odds = np.outer(tile_sizes, [len(group.rows.get(row, ())) for group in groups])
        allotted[..., row] = rng.multinomial(pairs, odds.ravel() / odds.sum()).reshape(odds.shape)
    return allotted


def draw_pairs(
    boxes: Iterable[np.ndarray],
    *,
    groups: list[OffsetGroup],
    allotted: np.ndarray,
    seed: list[int],
    either_way: bool,
) -> list[np.ndarray]:
    """For each row, the values at both ends of this tile's pairs, as two rows."""
    rng, boxes = np.random.default_rng(seed), iter(boxes)
    tile = next(boxes)
    require_finite(tile)
    drawn: list[list[np.ndarray]] = [[] for _ in range(allotted.shape[1])]
    for group, counts, box in zip(groups, allotted, boxes, strict=True):
        for row, offsets in group.rows.items():
            near = rng.integers(tile.shape, size=(counts[row], tile.ndim))
            far = near + rng.choice(offsets, counts[row]) - group.low
            ends = np.stack([tile[tuple(near.T)], box[tuple(far.T)]])
            drawn[row].append(rng.permuted(ends, axis=0) if either_way else ends)
    return [np.concatenate(parts, axis=1) for parts in drawn]
