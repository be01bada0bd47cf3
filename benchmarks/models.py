"""`python -m benchmarks.models` times the corrections, training and applying against the sweep itself."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

import dcopula as dc
from benchmarks.inputs import PLAIN, Grid, climate
from benchmarks.timing import timed

GRIDS = [
    Grid(132, "MS", 120, 240),
    Grid(540, "MS", 72, 100),
    Grid(540, "MS", 72, 100, condition="trend and skew"),
    Grid(900, "MS", 60, 72, "float64", True, "30% missing"),
    Grid(10_957, "D", 18, 20),
    Grid(10_957, "D", 18, 20, condition="dry days"),
]


def best_of(calls, rounds=4):
    """Each call's least time, taken in turns."""
    return np.min([[timed(call)[0] for call in calls] for _ in range(rounds)], axis=0)


def in_memory():
    print("| input | family | sweep, ns a value | over the plain method | `train` | `apply` |")
    print("|---|---|--:|--:|--:|--:|")
    for family, grid in [*(("frank", grid) for grid in GRIDS), ("auto", GRIDS[1]._replace(rows=10))]:
        given = climate(grid)
        sweep, train = (
            partial(function, given.x, given.y, family=family) for function in (dc.sweep, dc.train)
        )
        apply = partial(dc.apply, train(), given.x, given.y)
        swept, plain, trained, applied = best_of([sweep, partial(sweep, **PLAIN), train, apply])
        ratios = (f"{ratio:.2f}×" for ratio in (swept / plain, trained / swept, applied / swept))
        print(f"| {grid} | {family} | {swept / grid.values * 1e9:,.0f} | {' | '.join(ratios)} |")


def one_map(folder):
    """Ten rows of cells are trained, and repeated to make a million."""
    given = climate(Grid(361, "MS", 10, 1000))
    rows, lat = np.arange(1000) % 10, {"lat": np.linspace(-80, 80, 1000)}
    model = dc.train(given.x[:360], given.y[:360]).chunk().isel(lat=rows).assign_coords(lat)
    dc.write(model.chunk(lat=25), folder / "model.zarr")
    new = given.isel(time=[360], lat=rows).assign_coords(lat)
    read, applied = best_of(
        [
            lambda: xr.open_zarr(folder / "model.zarr").load(),
            lambda: dc.apply(folder / "model.zarr", new).compute(),
        ]
    )
    print(f"\nOne map of a million cells: {applied:.1f} s, or {applied / read:.2f}× reading the model.")


in_memory()
with tempfile.TemporaryDirectory() as scratch:
    one_map(Path(scratch))
