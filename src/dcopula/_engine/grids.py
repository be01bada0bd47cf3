"""The geometry of chunks, tiles and boxes."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

#: The sizes of the blocks along each axis, as Dask gives them.
Chunks = tuple[tuple[int, ...], ...]
#: (start, stop) along each axis. It may reach beyond the array, and then wraps around.
Box = tuple[tuple[int, int], ...]
Index = tuple[int, ...]


def regular(shape: Sequence[int], block: Sequence[int]) -> Chunks:
    """Blocks of one shape, but for the last along each axis."""
    sizes = (max(1, size) for size in block)
    return tuple(
        (size,) * (length // size) + (length % size,) * (length % size > 0 or length == 0)
        for length, size in zip(shape, sizes, strict=True)
    )


def largest(chunks: Chunks) -> list[int]:
    """The shape that holds any block."""
    return [max(1, *sizes) for sizes in chunks]


def grown(block: Sequence[int], shape: Sequence[int], values: int, axes: Iterable[int]) -> list[int]:
    """The block, multiplied along `axes` in turn while it stays within `values`, and evenly."""
    block = list(block)
    for axis in axes:
        blocks = -(-shape[axis] // block[axis])
        factor = max(1, values // math.prod(block))
        if blocks > 1:
            block[axis] = min(block[axis] * _even(blocks, factor), shape[axis])
    return block


def shrunk(block: Sequence[int], values: int, axes: Iterable[int]) -> list[int]:
    """The block, divided evenly along `axes` in turn until it is within `values`."""
    block = list(block)
    for axis in axes:
        block[axis] = _even(block[axis], max(1, values * block[axis] // math.prod(block)))
    return block


def slabs(shape: Sequence[int], axis: int, values: int) -> Chunks:
    """Blocks that are cut along one axis alone, and are within `values` if they can be."""
    return regular(shape, shrunk(shape, max(values, 1), [axis]))


def joined(chunks: Chunks, values: int, axes: Iterable[int]) -> Chunks:
    """Neighbouring blocks joined along `axes` in turn while they stay within `values`."""
    counts = grown([1] * len(chunks), list(map(len, chunks)), values // math.prod(largest(chunks)), axes)
    sums = [
        [sum(sizes[k : k + n]) for k in range(0, len(sizes), n)]
        for sizes, n in zip(chunks, counts, strict=True)
    ]
    return tuple(tuple(filter(None, sizes)) or (0,) for sizes in sums)


def _even(length: int, most: int) -> int:
    """The size of the fewest equal parts of at most `most`."""
    return -(-length // -(-length // most))


def edges(sizes: Sequence[int]) -> np.ndarray:
    """Where the blocks along one axis start, and where the last stops."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def boxes(chunks: Chunks) -> dict[Index, Box]:
    """The box of each block, in C order."""
    spans = [list(itertools.pairwise(edges(sizes).tolist())) for sizes in chunks]
    return dict(zip(np.ndindex(*map(len, chunks)), itertools.product(*spans), strict=True))


def met(cuts: np.ndarray, start: int, stop: int) -> range:
    """The blocks between `cuts` that a span meets, if it does not wrap."""
    return range(int(cuts.searchsorted(start, "right")) - 1, int(cuts.searchsorted(stop)))


def around(cuts: np.ndarray, spans: Sequence[tuple[int, int]]) -> np.ndarray:
    """As few of the cuts as serve `overlaps` for these spans, but for the blocks' numbers."""
    start, stop = min(span[0] for span in spans), max(span[1] for span in spans)
    if start < 0 or stop > cuts[-1] or start == stop:
        return cuts
    blocks = met(cuts, start, stop)
    return cuts if len(blocks) == len(cuts) - 1 else cuts[blocks.start : blocks.stop + 1]


def widened(box: Box, low: Iterable[int], high: Iterable[int]) -> Box:
    """The box that holds every cell of `box` at every offset from `low` to `high`."""
    return tuple((start + int(a), stop + int(b)) for (start, stop), a, b in zip(box, low, high, strict=True))


def shape_of(box: Box) -> Index:
    return tuple(stop - start for start, stop in box)


def overlaps(
    cuts: Sequence[np.ndarray], box: Box
) -> Iterator[tuple[Index, tuple[slice, ...], tuple[slice, ...]]]:
    """For each block between `cuts` that the box meets: its index, and the overlap in it and in the box."""
    per_axis = [list(_overlaps_along(axis_cuts, *span)) for axis_cuts, span in zip(cuts, box, strict=True)]
    for parts in itertools.product(*per_axis):
        yield tuple(zip(*parts, strict=True)) or ((), (), ())  # type: ignore[misc]


def _overlaps_along(cuts: np.ndarray, start: int, stop: int) -> Iterator[tuple[int, slice, slice]]:
    position = start
    while position < stop:
        wrapped = position % int(cuts[-1])
        block = int(cuts.searchsorted(wrapped, side="right")) - 1
        inside, length = wrapped - int(cuts[block]), min(int(cuts[block + 1]) - wrapped, stop - position)
        yield block, slice(inside, inside + length), slice(position - start, position - start + length)
        position += length
