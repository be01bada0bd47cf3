"""The graph that makes a field from particles."""

import math
from functools import partial
from operator import add
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task

from dcopula._engine import grids
from dcopula._engine.boxes import reader
from dcopula._engine.exchange import Exchange, from_each
from dcopula._engine.graphs import Array, Graph, call, is_lazy, listed
from dcopula._engine.resources import resources
from dcopula.fields.making.kernels import deposition
from dcopula.fields.making.kernels.deposition import Mesh, Particles

_BYTES_PER_PARTICLE = 256
_BYTES_PER_CELL = 64


def deposited(positions: Array, weights: Array | None, velocities: Array | None, mesh: Mesh) -> Array:
    """The density contrast, lazy if any input is."""
    given, count = [positions, weights, velocities], len(positions)
    dtype = np.dtype(np.float32 if positions.dtype == np.float32 else np.float64)
    finish = partial(deposition.contrast, cells=math.prod(mesh.shape), dtype=dtype)
    every_plane = (0, mesh.shape[0])
    if not any(map(is_lazy, given)):
        scale = deposition.unit_of_mass(1.0 if weights is None else _heaviest(weights), count)
        return finish(_deposit(Particles(*given), scale, mesh=mesh, planes=every_plane), None)  # type: ignore[arg-type]

    means, lazy = resources(), [None if array is None else da.asarray(array) for array in given]
    graph = Graph(means, "deposit", [getattr(array, "name", None) for array in lazy], mesh)
    runs = _runs_of_particles(graph, lazy)
    heaviest: Any = 1.0
    if weights is not None:
        each = graph.add("weigh", {(k,): call(_heaviest, run.args[1]) for k, run in enumerate(runs)})
        heaviest = call(np.max, listed(list(each.values())))
    unit = graph.one("unit", call(deposition.unit_of_mass, heaviest, count))

    if 16 * math.prod(mesh.shape) * 8 <= means.task_bytes:  # a fold holds several grids
        parts = {
            (k,): call(partial(_deposit, mesh=mesh, planes=every_plane), run, unit)
            for k, run in enumerate(runs)
        }
        grid = graph.fold("sum", add, list(graph.add("deposit", parts, work=True).values()))  # type: ignore[arg-type]
        return graph.array(
            "contrast",
            {(0,) * len(mesh.shape): call(finish, grid, None)},
            grids.regular(mesh.shape, mesh.shape),
            dtype,
        )

    slabs = grids.slabs(mesh.shape, 0, means.values_per_task(_BYTES_PER_CELL))
    split = partial(deposition.split, mesh=mesh, cuts=grids.edges(slabs[0]))
    scratch = means.scratch if means.can_stage() else None
    exchange = Exchange(graph, "split", [call(split, run, unit) for run in runs], 32 * count, scratch)
    total = graph.one("mass", call(sum, exchange.summaries()))
    calls = {}
    for index, box in grids.boxes(slabs).items():
        pieces = exchange.take(partial(from_each, range(len(runs)), index[0]))
        calls[index] = call(
            finish, call(partial(deposition.deposit, mesh=mesh, planes=box[0]), pieces), total
        )
    return graph.array("contrast", calls, slabs, dtype, work=True)


def _heaviest(weights: Any) -> float:
    return max(float(weights.max()), -float(weights.min()))


def _runs_of_particles(graph: Graph, arrays: list[da.Array | None]) -> list[Task]:
    """Calls that each give some `Particles`, whatever the chunks of their arrays."""
    positions, most = arrays[0], graph.means.values_per_task(_BYTES_PER_PARTICLE)
    assert positions is not None
    (runs,) = grids.joined(positions.chunks[:1], most, [0])
    runs = runs if max(runs) <= most else grids.regular([len(positions)], [most])[0]
    reads = []
    for array in arrays:
        chunks = (runs, *((n,) for n in getattr(array, "shape", ())[1:]))
        # With weights, all wait for the heaviest to be known, and must do so in scratch.
        source = (
            None
            if array is None
            else reader(graph, array, chunks, graph.means, any_box=arrays[1] is not None)
        )
        reads.append([source and source.read(box) for box in grids.boxes(chunks).values()])
    return [call(Particles, *parts) for parts in zip(*reads, strict=True)]


def _deposit(some: Particles, unit: float, *, mesh: Mesh, planes: tuple[int, int]) -> np.ndarray:
    return deposition.deposit(deposition.in_cells(some, unit, mesh), mesh=mesh, planes=planes)
