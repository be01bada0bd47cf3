"""The graph that tests a statistic against surrogates: one task fits the null, and others draw from it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from dcopula._engine import grids
from dcopula._engine.assembling import DirectReader
from dcopula._engine.boxes import reader
from dcopula._engine.graphs import call, listed
from dcopula._engine.grids import Index
from dcopula._engine.resources import THREAD_BYTES
from dcopula.fields.field_graph import Arrays, FieldGraph, Outputs
from dcopula.fields.kernels.fourier import Waves
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.spectra.slab_layout import SlabLayout
from dcopula.fields.surrogates import drawing, null_fitting
from dcopula.fields.surrogates.grading import Graded, graded
from dcopula.fields.surrogates.null_fitting import Null
from dcopula.fields.surrogates.workspace import Workspace

# Of all the volumes that a task has at once: at most counts, their means, two of grades and the amplitudes.
_BYTES_PER_CELL = 24
_BATCH_CELLS, _FEWEST_IN_BATCH = 2**25, 4  # a batch works out the amplitudes once

Measures = dict[str, np.ndarray]


class Drawing(NamedTuple):
    """Which surrogates to draw."""

    surrogates: int
    counts: bool | str
    #: The factors of the window that smooths the field and each surrogate.
    window: list[np.ndarray] | None
    seed: int
    spacing: np.ndarray


class WorkspaceGraph(FieldGraph):
    """A graph whose tasks each work on a whole box, in a `Workspace` of their own."""

    def __init__(self, label: str, field: da.Array, spacing: np.ndarray, *parameters: object) -> None:
        super().__init__(label, [field], spacing, *parameters)
        self._field, self._bytes = field, _BYTES_PER_CELL * field.size
        fits = self._bytes + min(THREAD_BYTES, 4 * self._bytes) <= self.means.task_bytes
        layout = SlabLayout(Waves.of(field.shape, spacing), self.means)
        self.space = Workspace(layout, self.tiling, None if fits else self.means.scratch)

    def of_field(self, label: str, function: Callable[..., Any]) -> TaskRef:
        """What `function` makes of an iterator over the field's slabs."""
        if self.means.holds(self._field.nbytes) or self.means.can_stage():
            source = reader(self, self._field, self.space.layout.plane_chunks, self.means, any_box=True)
        else:
            remedy = "name a scratch folder that all workers share"
            self.means.require(
                self._field.nbytes + THREAD_BYTES // 2, "Handing the field to one task", remedy
            )
            source = DirectReader(self, self._field)
        return self.in_workspaces(label, {(0,): call(function, source.read_each(self.space.layout.planes))})[
            0
        ]

    def in_workspaces(self, label: str, calls: dict[Index, Task]) -> list[TaskRef]:
        name, results = self.name(label), self.add(label, calls, work=True)
        if self.space.scratch is not None and self.means.scratch_is_common:
            self.writes_scratch(name, self._bytes * min(len(calls), self.means.threads))
        return list(results.values())


def against_surrogates(field: da.Array, *, statistic: Statistic, draws: Drawing, outputs: Outputs) -> Arrays:
    graph = WorkspaceGraph("surrogates", field, draws.spacing, statistic, draws)
    graph.means.require(
        40 * statistic.size * draws.surrogates, "Comparing the surrogates", "ask for less of each"
    )
    if draws.window is not None:
        widened = np.add(grids.largest(graph.tiling.chunks), draws.window[0].shape)
        graph.means.require(32.0 * math.prod(widened), "So wide a window", "coarsen the field first")
    shared: dict[str, Any] = {"statistic": statistic, "draws": draws, "space": graph.space}
    fitted = graph.of_field("null", partial(_fit_and_measure, dtype=field.dtype, **shared))

    size = min(max(_BATCH_CELLS // field.size, _FEWEST_IN_BATCH), -(-draws.surrogates // graph.means.threads))
    size = draws.surrogates if graph.means.in_memory else size
    batches = (range(draws.surrogates)[start : start + size] for start in range(0, draws.surrogates, size))
    calls: dict[Index, Task] = {
        (k,): call(partial(_measure_surrogates, numbers=numbers, **shared), call(getitem, fitted, 0))
        for k, numbers in enumerate(batches)
    }
    measured = listed(graph.in_workspaces("surrogates", calls))
    return graph.results(outputs, partial(_judged, statistic.judge), fitted, measured)


def _fit_and_measure(
    slabs: Iterator[np.ndarray], *, dtype: np.dtype, statistic: Statistic, draws: Drawing, space: Workspace
) -> tuple[Null, Measures]:
    field, intensity = null_fitting.as_counts(null_fitting.loaded(slabs, dtype, space), draws.counts, space)
    ranks = graded(field, space)
    null = null_fitting.fitted_null(field, ranks, intensity, space)
    if draws.window is not None:
        ranks = graded(space.smoothed(field, draws.window), space)
    return null, _measured(ranks, statistic, space)


def _measure_surrogates(
    null: Null, *, numbers: range, statistic: Statistic, draws: Drawing, space: Workspace
) -> list[Measures]:
    drawn = drawing.surrogates(null, numbers, draws.seed, draws.window, space)
    return list(map(partial(_measured, statistic=statistic, space=space), drawn))


def _measured(ranks: Graded, statistic: Statistic, space: Workspace) -> Measures:
    return statistic.measure(ranks.counts, space.around(ranks.grades, statistic.spans))


def _judged(
    judge: Callable[[Measures], Measures], fitted: tuple[Null, Measures], batches: list[list[Measures]]
) -> Measures:
    null, own = fitted
    rows = [own, *(each for batch in batches for each in batch)]
    stacked = {name: np.array([row[name] for row in rows]) for name in own}
    return judge(stacked) | {"counts": np.asarray(null.intensity is not None)}
