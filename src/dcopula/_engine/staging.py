"""Takes an array from one chunking to another through scratch files.

In a round, each slab of the array is cut at the edges of the tiles, and written as one file. Slabs and tiles
both grow in number with the array, so in a large one the pieces would become tiny. There a first round cuts
at the edges of bands of tiles, and the next cuts a long run of one band into its tiles.
"""

import math
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.task_spec import Task, TaskRef

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader, Reader, assemble_each
from dcopula._engine.graphs import Graph, WorkLayer, call, listed
from dcopula._engine.grids import Box, Chunks, Index
from dcopula._engine.piece_files import Staged, stage
from dcopula._engine.resources import Resources

_LEAST_PIECE_BYTES = 2**18
_FEWEST_PIECES = 32  # a slab is cut into so many in one round, however small they are
_MOST_SLAB_VALUES = 2**26
# Beyond this, a task for each tile that says it is wanted would be a burden.
_MOST_TICKETS = 4096


def staged_reader(graph: Graph, array: da.Array, tiles: Chunks, means: Resources, with_halos: bool) -> Reader:
    """A reader of the `tiles`, and if it is `with_halos` of any box."""
    values = max(min(means.task_bytes // (8 * array.dtype.itemsize), _MOST_SLAB_VALUES), 1)
    source: Reader = DirectReader(graph, array)
    # Chunks are joined into slabs first, so that their pieces are worth a read each.
    slabs = grids.joined(array.chunks, values, range(array.ndim))
    # Two inputs in two rounds take four times the room of one. Small pieces are better than no result.
    is_tight = array.nbytes < shutil.disk_usage(means.scratch).free < 4.2 * array.nbytes
    while not is_tight and (bands := _bands(slabs, tiles, array.dtype.itemsize)):
        source = _Round(graph, source, array, slabs, bands, means.scratch, with_halos=False)
        slabs, before = _runs(slabs, bands, values), slabs
        if _fan_out(slabs, tiles) >= _fan_out(before, tiles):
            break
    return _Round(graph, source, array, slabs, tiles, means.scratch, with_halos)


def _runs(slabs: Chunks, bands: Chunks, values: int) -> Chunks:
    """The pieces that the bands cut of the slabs, joined within each band while they stay within `values`."""
    edges = [grids.edges(sizes) for sizes in bands]
    cuts = [np.union1d(grids.edges(sizes), own) for sizes, own in zip(slabs, edges, strict=True)]
    firsts = [each.searchsorted(own).tolist() for each, own in zip(cuts, edges, strict=True)]
    piece, most = (
        math.prod(int(np.diff(each).max()) for each in cuts),
        [int(np.diff(own).max()) for own in firsts],
    )
    counts = grids.grown([1] * len(cuts), most, values // piece, range(len(cuts)))
    kept = (
        each[[*(k for start, stop in pairwise(own) for k in range(start, stop, count)), -1]]
        for each, own, count in zip(cuts, firsts, counts, strict=True)
    )
    return tuple(tuple(np.diff(each).tolist()) for each in kept)


def _fan_out(slabs: Chunks, tiles: Chunks) -> int:
    """About how many tiles a slab meets."""
    return math.prod(-(-a // b) for a, b in zip(grids.largest(slabs), grids.largest(tiles), strict=True))


def _bands(slabs: Chunks, tiles: Chunks, itemsize: int) -> Chunks | None:
    """Joined tiles, of which a slab meets few enough; or None if one round will do."""
    most = max(math.prod(grids.largest(slabs)) * itemsize // _LEAST_PIECE_BYTES, _FEWEST_PIECES)
    # Where tiles are no longer than slabs along any axis, a second round could join nothing.
    if _fan_out(slabs, tiles) <= most or all(len(b) >= len(a) for a, b in zip(slabs, tiles, strict=True)):
        return None
    across = [axis for axis in reversed(range(len(tiles))) if max(tiles[axis]) < max(slabs[axis])]
    joining = round(2 * _fan_out(slabs, tiles) / most)
    while (
        _fan_out(slabs, bands := grids.joined(tiles, joining * math.prod(grids.largest(tiles)), across))
        > most
    ):
        joining *= 2
    return bands


class _Files:
    """The files of some slabs, and where each piece lies in them."""

    def __init__(
        self, cuts: list[np.ndarray], slab_cuts: list[np.ndarray], span: Sequence[range], files: list[Staged]
    ):
        self.cuts, self._span, self._files = cuts, span, files
        self._firsts = [a.searchsorted(b) for a, b in zip(cuts, slab_cuts, strict=True)]

    def pieces(self, box: Box, mapped: bool) -> Iterator[np.ndarray]:
        """Those that the box meets."""
        indices = np.array([index for index, _, _ in grids.overlaps(self.cuts, box)]).T
        file = piece = np.zeros(indices.shape[1], np.int64)
        for index, first, span in zip(indices, self._firsts, self._span, strict=True):
            slab = first.searchsorted(index, side="right") - 1
            file = file * len(span) + slab - span.start
            piece = piece * (first[slab + 1] - first[slab]) + index - first[slab]
        for own, place in zip(file.tolist(), piece.tolist(), strict=True):
            yield self._files[own].read(place, mapped)


class _Round(Reader):
    """Reads the boxes of `slabs` from a `source`, and is then a reader of the `tiles` and their parts."""

    def __init__(
        self,
        graph: Graph,
        source: Reader,
        array: da.Array,
        slabs: Chunks,
        tiles: Chunks,
        root: str,
        with_halos: bool,
    ) -> None:
        self._name, self._root = f"stage-{tokenize(graph.name('stage'), slabs, tiles, with_halos)}", root
        self._dtype, self._with_halos = array.dtype, with_halos
        self._slab_cuts, self._tile_cuts = ([grids.edges(sizes) for sizes in each] for each in (slabs, tiles))
        self._cuts = [np.union1d(a, b) for a, b in zip(self._slab_cuts, self._tile_cuts, strict=True)]
        self._reads = {index: source.read(box) for index, box in grids.boxes(slabs).items()}
        self._has_tickets = not with_halos and math.prod(map(len, tiles)) <= _MOST_TICKETS
        layer = _StagingLayer(self._tasks(None)[0])
        layer.for_tiles = self._tasks if self._has_tickets else None
        graph.include(self._name, layer)
        graph.writes_scratch(self._name, array.nbytes)

    def read_each(self, boxes: Sequence[Box]) -> Task:
        """Without halos, the boxes must lie in one tile."""
        spans = zip(self._tile_cuts, boxes[0], strict=True)
        tile = tuple(grids.met(cuts, *span).start for cuts, span in spans)
        key: tuple[Any, ...] = (
            (f"ticket-{self._name}", *tile) if self._has_tickets else self._files_key("all", self._span(tile))
        )
        return call(partial(_read_each, boxes, self._dtype, self._with_halos), TaskRef(key))

    def _span(self, tile: Index) -> tuple[range, ...]:
        """The slabs that a tile needs. A halo may reach any."""
        if self._with_halos:
            return tuple(range(len(cuts) - 1) for cuts in self._slab_cuts)
        return tuple(
            grids.met(slabs, tiles[k], tiles[k + 1])
            for slabs, tiles, k in zip(self._slab_cuts, self._tile_cuts, tile, strict=True)
        )

    def _files_key(self, selection: str, span: Sequence[range]) -> tuple[Any, ...]:
        return (f"files-{self._name}", selection, *(end for each in span for end in (each.start, each.stop)))

    def _tasks(self, tiles: Collection[Index] | None) -> tuple[dict[Any, Task], float]:
        """Those that stage some of the tiles, or None for all; and the share of the array that they write."""
        every = [range(len(cuts) - 1) for cuts in self._tile_cuts]
        if tiles is not None and len(tiles) == math.prod(map(len, every)):
            tiles = None
        chosen = every if tiles is None else [sorted(set(along)) for along in zip(*tiles, strict=True)]
        selection = "all" if tiles is None else tokenize(chosen)
        wanted = [
            np.isin(edges.searchsorted(cuts[:-1], "right") - 1, own)
            for cuts, edges, own in zip(self._cuts, self._tile_cuts, chosen, strict=True)
        ]
        spans = {tile: self._span(tile) for tile in (product(*every) if tiles is None else tiles)}
        along = [self._by_slab(axis, own) for axis, own in enumerate(wanted)]
        tasks: dict[Any, Task] = {}
        for span in dict.fromkeys(spans.values()):
            slabs: list[tuple[Any, ...]] = [(self._name, selection, *index) for index in product(*span)]
            tasks |= {key: self._stage(key, along) for key in slabs if key not in tasks}
            gather = partial(_Files, self._cuts, self._slab_cuts, span)
            key = self._files_key(selection, span)
            tasks[key] = Task(key, gather, listed([TaskRef(each) for each in slabs]))
        for tile, span in spans.items() if self._has_tickets else ():
            key = (f"ticket-{self._name}", *tile)
            tasks[key] = Task(key, _same, TaskRef(self._files_key(selection, span)))
        shares = (np.diff(cuts)[own].sum() / cuts[-1] for cuts, own in zip(self._cuts, wanted, strict=True))
        return tasks, float(math.prod(shares))

    def _stage(self, key: tuple[Any, ...], along: list[list[tuple[np.ndarray, np.ndarray]]]) -> Task:
        own = [of_axis[k] for of_axis, k in zip(along, key[2:], strict=True)]
        return Task(
            key, _stage_slab, self._name, self._root, _Cutting(*zip(*own, strict=True)), self._reads[key[2:]]
        )

    def _by_slab(self, axis: int, wanted: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Along one axis, each slab's cuts, and which of its pieces are `wanted`."""
        cuts = self._cuts[axis]
        firsts = cuts.searchsorted(self._slab_cuts[axis]).tolist()
        return [(cuts[start : stop + 1], wanted[start:stop]) for start, stop in pairwise(firsts)]


class _StagingLayer(WorkLayer):
    """A tile depends on its ticket. So when Dask culls the graph, this learns which are wanted."""

    for_tiles: Callable[[Collection[Index]], tuple[dict[Any, Task], float]] | None = None

    def cull(self, keys: set[Any], all_hlg_keys: Any) -> tuple[Any, Any]:
        tickets = [key[1:] for key in self if key[0].startswith("ticket-") and key in keys]
        if self.for_tiles is None or not tickets:
            return super().cull(keys, all_hlg_keys)
        tasks, share = self.for_tiles(tickets)
        return self.like(tasks, share), {key: set(task.dependencies) for key, task in tasks.items()}


def _same(files: _Files) -> _Files:
    return files


@dataclass(frozen=True, slots=True)
class _Cutting:
    """Along each axis, where a slab is cut, and which of its pieces are wanted."""

    cuts: Sequence[np.ndarray]
    wanted: Sequence[np.ndarray]


def _stage_slab(name: str, root: str, cutting: _Cutting, values: np.ndarray) -> Staged:
    slab = tuple((int(cuts[0]), int(cuts[-1])) for cuts in cutting.cuts)
    pieces = (
        values[in_slab] if all(own[k] for own, k in zip(cutting.wanted, index, strict=True)) else None
        for index, _, in_slab in grids.overlaps(cutting.cuts, slab)
    )
    return stage(name, root, (pieces, None))


def _read_each(boxes: Sequence[Box], dtype: np.dtype, mapped: bool, files: _Files) -> Iterator[np.ndarray]:
    """A halo is a slice of its neighbours' pieces, which are mapped so that only that slice is read."""
    for box in boxes:
        (values,) = assemble_each(files.cuts, [box], dtype, files.pieces(box, mapped))
        yield values if values.flags.writeable else values.copy()
