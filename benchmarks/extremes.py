"""`python -m benchmarks.extremes` times `runs` against climate-indices, and GEV margins against lmoments3.

Both peers are installed by hand: no extra has them. `--cpu` counts CPU time, for a machine that is busy.
"""

from functools import partial

import numpy as np
from climate_indices.runs import identify_runs_xarray
from lmoments3.distr import gev
from scipy import signal, special

import dcopula as dc
from benchmarks.inputs import Grid, climate
from benchmarks.timing import best_of

INDICES = [
    (Grid(540, "MS", 40, 100), 0.0),
    (Grid(540, "MS", 40, 100), 0.8),
    (Grid(1980, "MS", 20, 50, "float64", time_last=True), 0.9),
    (Grid(10_957, "D", 10, 20), 0.7),
]
MAXIMA = [Grid(40, "YS", 40, 100), Grid(150, "YS", 40, 100)]


def print_row(label, grid, ours, theirs):
    per_cell = 1e6 / (grid.rows * grid.columns)
    print(f"| {label} | {ours * per_cell:,.1f} | {theirs * per_cell:,.1f} | {theirs / ours:.1f}× |")


def index_with_memory(grid, memory):
    x = dc.standardize(climate(grid).x)
    values = signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], x, axis=x.get_axis_num("time"))
    return x.copy(data=np.ascontiguousarray(values, grid.dtype))


def runs():
    print("| index | `runs`, µs a cell | climate-indices | ratio |\n|---|--:|--:|--:|")
    for grid, memory in INDICES:
        index = index_with_memory(grid, memory)
        calls = [partial(dc.runs, index, -1.0), partial(identify_runs_xarray, index, -1.0)]
        (ours, theirs), seconds = [call() for call in calls], best_of(calls)
        severity = ours.severity.transpose(..., "time").values
        expected = np.concatenate([cell.magnitude for cell in theirs.values.flat])
        np.testing.assert_allclose(severity[np.isfinite(severity)], expected)
        print_row(f"{grid}, AR({memory})", grid, *seconds)


def fits_cell_by_cell(maxima):
    series = [each.values.reshape(len(each), -1).T for each in maxima.values()]
    return np.array([[list(gev.lmom_fit(cell).values()) for cell in cells] for cells in series])


def margins():
    """`train` also ranks both series and tabulates them, which the peer does not."""
    print("\n| two series of maxima | `train`, µs a cell | lmoments3 | ratio |\n|---|--:|--:|--:|")
    for grid in MAXIMA:
        maxima = -np.log(-special.log_ndtr(climate(grid._replace(dtype="float64")) - 1.0))
        train = partial(dc.train, maxima, margins=("gev", "gev"), family="independence")
        calls = [train, partial(fits_cell_by_cell, maxima)]
        (ours, theirs), seconds = [call() for call in calls], best_of(calls)
        found = ours.margin_parameters.sel(parameter=["shape", "location", "scale"]).transpose("margin", ...)
        np.testing.assert_allclose(found.values.reshape(theirs.shape), theirs, atol=1e-5)
        print_row(grid, grid, *seconds)


runs()
margins()
