"""The graph that makes a field from particles."""

import math
from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.exchange import Exchange, from_each
from dcopula._engine.graphs import Array, Graph, call, is_lazy, listed
from dcopula._engine.resources import resources
from dcopula.fields.making.kernels import deposition, particle_checks
from dcopula.fields.making.kernels.deposition import Mesh, Particles

_BYTES_PER_PARTICLE = 256
_BYTES_PER_CELL = 64


class _Run(NamedTuple):
    """What some particles add to the box."""

    #: In each cell, or in all together where the grid is made later.
    mass: Any
    sample: np.ndarray


def deposited(
    positions: Array, weights: Array | None, velocities: Array | None, background: Array | None, mesh: Mesh
) -> Array:
    """The density contrast, lazy if any input is. `background` has the masses that set the mean density."""
    given, count = [positions, weights, velocities, background], len(positions)
    dtype = np.dtype(np.float32 if positions.dtype == np.float32 else np.float64)
    finish = partial(deposition.contrast, cells=math.prod(mesh.shape), dtype=dtype)
    if not any(map(is_lazy, given)):
        scale = deposition.unit_of_mass(1.0 if weights is None else _heaviest(weights), count)
        run = _deposit(Particles(*given[:3]), scale, 0, count, mesh)  # type: ignore[arg-type]
        masses = None if background is None else deposition.mass_by_exponent(np.asarray(background))
        uniform = None if masses is None else deposition.whole_mass(masses, scale)
        return finish(_checked_mass(run, mesh), None, uniform)

    means, lazy = resources(), [None if array is None else da.asarray(array) for array in given]
    graph = Graph(means, "deposit", [getattr(array, "name", None) for array in lazy], mesh)
    firsts, reads = _runs_of_rows(graph, lazy[:3])
    runs = [call(Particles, *parts) for parts in reads]
    heaviest: Any = 1.0
    if weights is not None:
        each = graph.add("weigh", {(k,): call(_heaviest, run.args[1]) for k, run in enumerate(runs)})
        heaviest = call(np.max, listed(list(each.values())))
    unit = graph.one("unit", call(deposition.unit_of_mass, heaviest, count))
    mean_mass = None if background is None else _background_mass(graph, lazy[3], unit)

    def each_run(work: Callable[..., Any]) -> list[Task]:
        return [
            call(partial(work, first=first, count=count, mesh=mesh), run, unit)
            for first, run in zip(firsts, runs, strict=True)
        ]

    if 16 * math.prod(mesh.shape) * 8 <= means.task_bytes:  # a fold holds several grids
        parts = graph.add("deposit", {(k,): run for k, run in enumerate(each_run(_deposit))}, work=True)
        grid = call(partial(_checked_mass, mesh=mesh), graph.fold("sum", _together, list(parts.values())))  # type: ignore[arg-type]
        return graph.array(
            "contrast",
            {(0,) * len(mesh.shape): call(finish, grid, None, mean_mass)},
            grids.regular(mesh.shape, mesh.shape),
            dtype,
        )

    slabs = grids.slabs(mesh.shape, 0, means.values_per_task(_BYTES_PER_CELL))
    split = partial(_split, cuts=grids.edges(slabs[0]))
    scratch = means.scratch if means.can_stage() else None
    exchange = Exchange(graph, "split", each_run(split), 32 * count, scratch)
    every_run = call(partial(reduce, _together), exchange.summaries())
    total = graph.one("mass", call(partial(_checked_mass, mesh=mesh), every_run))
    calls = {}
    for index, box in grids.boxes(slabs).items():
        pieces = exchange.take(partial(from_each, range(len(runs)), index[0]))
        calls[index] = call(
            finish, call(partial(deposition.deposit, mesh=mesh, planes=box[0]), pieces), total, mean_mass
        )
    return graph.array("contrast", calls, slabs, dtype, work=True)


def _heaviest(weights: Any) -> float:
    return max(float(weights.max()), -float(weights.min()))


def _background_mass(graph: Graph, masses: da.Array | None, unit: TaskRef) -> TaskRef:
    _, reads = _runs_of_rows(graph, [masses])
    calls = {(k,): call(deposition.mass_by_exponent, read) for k, (read,) in enumerate(reads)}
    sums = graph.fold("masses", add, list(graph.add("mass-by-exponent", calls).values()))  # type: ignore[arg-type]
    return graph.one("background", call(deposition.whole_mass, sums, unit))


def _runs_of_rows(graph: Graph, arrays: list[da.Array | None]) -> tuple[list[int], list[tuple[Any, ...]]]:
    """The first row of each run, and the calls that read it from each array, whatever their chunks."""
    positions, most = arrays[0], graph.means.values_per_task(_BYTES_PER_PARTICLE)
    assert positions is not None
    (runs,) = grids.joined(positions.chunks[:1], most, [0])
    runs = runs if max(runs) <= most else grids.regular([len(positions)], [most])[0]
    # With weights, all wait for the heaviest to be known, and must do so in scratch.
    reads, has_weights = [], len(arrays) > 1 and arrays[1] is not None
    for array in arrays:
        chunks = (runs, *((n,) for n in getattr(array, "shape", ())[1:]))
        source = None if array is None else reader(graph, array, chunks, graph.means, any_box=has_weights)
        reads.append([source and source.read(box) for box in grids.boxes(chunks).values()])
    return grids.edges(runs)[:-1].tolist(), list(zip(*reads, strict=True))


def _deposit(some: Particles, unit: float, first: int, count: int, mesh: Mesh) -> _Run:
    grid = deposition.deposit(deposition.in_cells(some, unit, mesh), mesh=mesh, planes=(0, mesh.shape[0]))
    return _Run(grid, particle_checks.sample(some, first, count, mesh))


def _split(
    some: Particles, unit: float, first: int, count: int, mesh: Mesh, cuts: np.ndarray
) -> tuple[list[Any], _Run]:
    pieces, mass = deposition.split(some, unit, mesh=mesh, cuts=cuts)
    return pieces, _Run(mass, particle_checks.sample(some, first, count, mesh))


def _together(first: _Run, second: _Run) -> _Run:
    return _Run(first.mass + second.mass, np.concatenate([first.sample, second.sample]))


def _checked_mass(every: _Run, mesh: Mesh) -> Any:
    particle_checks.require_fitting(every.sample, mesh)
    return every.mass
