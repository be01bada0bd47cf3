"""The races of the command against scripts of the peers, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

import dcopula as dc
from benchmarks import files, inputs
from benchmarks.timing import Race

SWEEP = """
import sys
from benchmarks.peers.cells import sweep_files
sweep_files(*sys.argv[1:])
"""

FIELD = """
import sys, xarray
from benchmarks.peers.fields import pair_copula, tophat
found = pair_copula(tophat(xarray.open_dataarray(sys.argv[1]).values, 2), [3, 9])
result = xarray.Dataset({name: (("separation", "u", "v")[: a.ndim], a) for name, a in found.items()})
result.to_zarr(sys.argv[2], mode="w")
"""

FIT = """
import sys, pandas, pyvinecopulib as pv
points = pv.to_pseudo_obs(pandas.read_csv(sys.argv[1]).to_numpy())
families = [getattr(pv.families, name) for name in "indep gaussian student clayton gumbel frank joe".split()]
copula = pv.Bicop()
copula.select(points, pv.FitControlsBicop(family_set=families, selection_criterion="aic"))
print(copula.aic())
"""


def python(*arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def sweep(folder, grid):
    given, ours, theirs = inputs.climate(grid), folder / "ours.zarr", folder / "theirs.zarr"
    paths = [folder / f"{name}.nc" for name in "xy"]
    for path in paths:
        given[path.stem].to_netcdf(path)
    return (
        grid.values,
        partial(python, "-m", "dcopula", "sweep", *paths, "-o", ours, "--overwrite"),
        {"`apply_ufunc`": partial(python, "-c", SWEEP, *paths, theirs)},
        lambda *_: files.same_sweep(ours, theirs, paths),
    )


def field(folder, box):
    path, ours, theirs = folder / "field.nc", folder / "ours.zarr", folder / "theirs.zarr"
    xr.DataArray(inputs.density(box), name="delta").to_netcdf(path)
    options = ["--smooth", 2, "--separations", "3,9", "-o", ours, "--overwrite"]

    def same(*_):
        found = (xr.open_zarr(each, consolidated=False).spearman for each in (ours, theirs))
        np.testing.assert_allclose(*found, atol=1e-4)

    peer = {"NumPy": partial(python, "-c", FIELD, path, theirs)}
    return int(np.prod(box.shape)), partial(python, "-m", "dcopula", "field", path, *options), peer, same


def fit(folder, rows):
    path = folder / "table.csv"
    np.savetxt(path, dc.families.Gumbel(2).sample(rows, 0), "%.9f", ",", header="a,b", comments="")

    def same(ours, theirs):
        np.testing.assert_allclose(json.loads(ours)["aic"], float(theirs), rtol=1e-4)

    peer = {"pyvinecopulib": partial(python, "-c", FIT, path)}
    return rows, partial(python, "-m", "dcopula", "fit", path, "--json"), peer, same


def races(wanted):
    sizes = {
        sweep: [inputs.Grid(132, "MS", 73, 144), inputs.Grid(7305, "D", 50, 100)],
        field: [inputs.Box((128,) * 3), inputs.Box((280,) * 3)],
        fit: [2000, 200_000],
    }
    for make, size in ((each, size) for each in sizes for size in sizes[each]):
        names = f"dcopula {make.__name__}", "command", f"{size:,} rows" if make is fit else str(size)
        if wanted(*names):
            with tempfile.TemporaryDirectory() as folder:
                yield Race(*names, *make(Path(folder), size))
