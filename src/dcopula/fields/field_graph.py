"""What the graphs of field statistics are made of: boxes around each tile, a kernel on them, and sums."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import add, getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import Graph, call
from dcopula._engine.grids import Box, Index
from dcopula._engine.ranking import rank_whole
from dcopula._engine.resources import resources
from dcopula._engine.tiling import Tiling
from dcopula._numerics.large_integers import kept_distinct, may_be_large
from dcopula.fields.kernels import cell_records, jackknife
from dcopula.fields.kernels.offsets import Span

#: The shape and type of each result, by name.
Outputs = Mapping[str, tuple[Index, str]]
Arrays = dict[str, da.Array]
#: For each tile, a call that iterates over its boxes.
Boxes = Mapping[Index, Task]


class FieldGraph(Graph):
    """The graph of one statistic of `fields`, which have one shape. `parameters` determine it."""

    def __init__(
        self,
        label: str,
        fields: Sequence[da.Array],
        *parameters: object,
        sub_boxes: int = 1,
        periodic: bool = True,
        tile_scale: int = 1,
    ) -> None:
        super().__init__(
            resources(), label, [field.name for field in fields], parameters, sub_boxes, periodic
        )
        self.tiling, self.periodic = Tiling(fields[0].shape, sub_boxes, tile_scale), periodic
        self.nowhere: Span = (np.zeros(fields[0].ndim, int),) * 2

    def described(self, field: da.Array, bins: int) -> tuple[da.Array, TaskRef]:
        """Each cell's record of its bin, rank and value, and the `Census` of all."""
        describe = partial(cell_records.describe, bins=bins, periodic=self.periodic)
        return rank_whole(self, field, describe, cell_records.record_type(field.dtype))

    def around(self, field: da.Array, spans: Sequence[Span], twice: bool = False) -> Boxes:
        """Each tile at all offsets of each span.

        Say if the calls will be made `twice`, or all chunks would wait in memory for the second time.
        """
        wanted = {i: [grids.widened(box, *span) for span in spans] for i, box in self.tiling.boxes.items()}
        source = reader(self, field, self.tiling.chunks, self.means, any_box=twice or bool(np.any(spans)))
        reads = {index: source.read_each(boxes) for index, boxes in wanted.items()}
        if may_be_large(field.dtype):  # what reads values, and not their ranks, makes floats of them
            reads = {index: call(partial(map, kept_distinct), read) for index, read in reads.items()}
        if self.periodic:
            return reads
        return {i: call(partial(_blank_outside, field.shape, wanted[i]), read) for i, read in reads.items()}

    def paired(self, fields: Sequence[da.Array], spans: Sequence[Span], twice: bool = False) -> Boxes:
        """As `around`: the tile of the first field, then the boxes of the last."""
        if len(fields) == 1:
            return self.around(fields[0], [self.nowhere, *spans], twice)
        # Neither may be read ahead of the other, so both wait in scratch.
        near, far = self.around(fields[0], [self.nowhere], True), self.around(fields[1], spans, True)
        return {index: call(itertools.chain, near[index], far[index]) for index in near}

    def whole(self, field: da.Array) -> Boxes:
        """All of the field, in place of the first tile."""
        return {(0,) * field.ndim: DirectReader(self, field).read_each([tuple((0, n) for n in field.shape)])}

    def each(self, label: str, boxes: Boxes, kernel: Callable[..., Any], *more: Any) -> list[TaskRef]:
        """`kernel(boxes, *more)` of each tile."""
        calls = {index: call(kernel, own, *more) for index, own in boxes.items()}
        return list(self.add(label, calls, work=True).values())

    def summed(self, label: str, boxes: Boxes, kernel: Callable[..., Any], *more: Any) -> TaskRef:
        """The sum of `each`."""
        return self.fold("sum", add, self.each(label, boxes, kernel, *more))

    def by_sub_box(self, boxes: Boxes, kernel: Callable[..., Any], *more: Any) -> TaskRef:
        """As `summed`, for a kernel that gives a named tuple: the sums in each sub-box, by its number."""
        calls = {
            i: call(_numbered, self.tiling.sub_box(i), call(kernel, own, *more)) for i, own in boxes.items()
        }
        return self.fold("sum", jackknife.merged, list(self.add("count", calls, work=True).values()))

    def results(self, outputs: Outputs, tabulate: Callable[..., Any], *arguments: Any) -> Arrays:
        """The `outputs` among the small arrays that `tabulate(*arguments)` gives by name."""
        table, arrays = self.one("tabulate", call(tabulate, *arguments)), {}
        for name, (shape, dtype) in outputs.items():
            calls = {(0,) * len(shape): call(np.asarray, call(getitem, table, name), np.dtype(dtype))}
            arrays[name] = self.array(name, calls, tuple((size,) for size in shape), dtype)
        return arrays


def _numbered(number: int, sums: Any) -> dict[int, Any]:
    return {number: sums}


def _blank_outside(shape: Index, boxes: Sequence[Box], wrapped: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Put NaN in the cells of each box, or in their records' values, that lie beyond the field's edges."""
    for box, read in zip(boxes, wrapped, strict=True):
        copy = read.copy() if read.dtype.names else read.astype(np.result_type(read.dtype, np.float32))
        for axis, ((start, _), n) in enumerate(zip(box, shape, strict=True)):
            along = np.moveaxis(copy["value"] if copy.dtype.names else copy, axis, 0)
            along[: max(-start, 0)] = along[max(n - start, 0) :] = np.nan
        yield copy
