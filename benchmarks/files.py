"""The races that start or end on disk, and the matching of two inputs."""

import tempfile
from functools import partial
from pathlib import Path

import dask
import numpy as np
import xarray as xr
import zarr

import dcopula as dc
from benchmarks import agreement, cells, inputs
from benchmarks.peers import cells as peers
from benchmarks.timing import Race

#: The fastest options that still order the files by their dates and refuse another grid.
SAFE = {"data_vars": "minimal", "coords": "minimal", "compat": "override", "join": "exact"}
GRID = inputs.Grid(1200, "MS", 100, 200)
LARGE = inputs.Grid(1740, "MS", 180, 360)
LAYOUTS = {"chunks of maps": {"time": 12}, "chunks of series": {"lat": 5}}


def stored(given, folder, chunks):
    """x and y as Zarr stores; their paths."""
    for name in "xy":
        given[[name]].chunk(chunks).to_zarr(folder / f"{name}.zarr", mode="w", consolidated=False)
    return [folder / f"{name}.zarr" for name in "xy"]


def our_sweep(x, y, out):
    dc.write(dc.sweep(dc.open(x), dc.open(y)), out, overwrite=True, progress=False)
    return out


def same_sweep(ours, theirs, sources):
    ours, theirs = (xr.load_dataset(path, engine="zarr", consolidated=False) for path in (ours, theirs))
    plain = dc.sweep(*(dc.open(path).load() for path in sources), probability=True, **cells.AS_PEERS)
    agreement.same_where_uncorrected(ours, theirs, plain)


def sweeps(folder, grid, layout):
    paths = stored(inputs.climate(grid), folder, LAYOUTS[layout])
    theirs = {"`apply_ufunc`": partial(peers.sweep_files, *paths, folder / "theirs.zarr")}
    return (
        grid.values,
        partial(our_sweep, *paths, folder / "ours.zarr"),
        theirs,
        partial(same_sweep, sources=paths),
        10,
    )


def opening(folder, layout):
    path, _ = stored(inputs.climate(GRID), folder, LAYOUTS[layout])
    theirs = {"xarray": lambda: xr.open_zarr(path, consolidated=False).x.compute()}
    floor = lambda: zarr.open_array(path / "x")[:]  # noqa: E731
    return GRID.values, lambda: dc.open(path).compute(), theirs, xr.testing.assert_equal, 1, 1, floor


def opening_many(folder, count=500):
    """A file for each half year of monthly maps, under names that are not in the order of the dates."""
    whole, pattern = inputs.climate(inputs.Grid(6 * count, "MS", 18, 36)).x, str(folder / "*.nc")
    for half, label in enumerate(np.random.default_rng(0).permutation(count)):
        whole[6 * half : 6 * half + 6].to_netcdf(folder / f"air_{label:04}.nc")

    # The NetCDF library is not thread-safe, so `parallel=True` is no safe option.
    def peer():
        with xr.open_mfdataset(pattern, engine="netcdf4", **SAFE) as dataset:
            return dataset.x.compute()

    def floor():
        return [xr.load_dataset(file, engine="netcdf4") for file in folder.glob("*.nc")]

    ours = lambda: dc.open(pattern).compute()  # noqa: E731
    return whole.size, ours, {"`open_mfdataset`": peer}, xr.testing.assert_equal, 1 / 1.2, 1, floor


def opening_particles(folder, count=10**7):
    positions = np.random.default_rng(0).random((count, 3), "float32")
    path = folder / "particles.zarr"
    xr.DataArray(positions, name="positions").chunk(dim_0=2**20).to_zarr(path, consolidated=False)
    theirs = {"xarray": lambda: xr.open_zarr(path, consolidated=False).positions.values}
    floor = lambda: zarr.open_array(path / "positions")[:]  # noqa: E731
    ours = lambda: dc.open_particles(path).positions.values  # noqa: E731
    return positions.size, ours, theirs, np.testing.assert_array_equal, 1, 1, floor


def writing(folder):
    given, paths = inputs.climate(GRID).x.chunk(lat=10), [folder / f"{name}.zarr" for name in "abc"]
    values = given.values

    def same(*_):
        xr.testing.assert_equal(*(xr.load_dataarray(p, engine="zarr", consolidated=False) for p in paths[:2]))

    return (
        GRID.values,
        lambda: dc.write(given, paths[0], overwrite=True, progress=False),
        {"xarray": lambda: given.to_zarr(paths[1], mode="w", consolidated=False)},
        same,
        1,
        1,
        lambda: zarr.create_array(paths[2], data=values, chunks=given.data.chunksize, overwrite=True),
    )


def aligning(folder):
    given = inputs.climate(GRID)
    x, y = given.x, given.y.isel(time=slice(24, None), lat=slice(None, None, -1))

    def same(ours, theirs):
        xr.testing.assert_equal(ours[1], theirs[1])

    return GRID.values, lambda: dc.align(x, y), {"xarray": lambda: xr.align(x, y)}, same


def races(wanted):
    table = {
        **{
            ("sweep, Zarr to Zarr", "Dask", f"{grid}, {each}"): partial(sweeps, grid=grid, layout=each)
            for grid in (GRID, LARGE)
            for each in LAYOUTS
        },
        **{("open", "Dask", f"{GRID}, {each}"): partial(opening, layout=each) for each in LAYOUTS},
        ("open", "Dask", "500 small NetCDF files"): opening_many,
        ("open_particles", "Dask", "10⁷ particles in Zarr"): opening_particles,
        ("write", "Dask", str(GRID)): writing,
        ("align", "NumPy", f"{GRID}, one shorter and upside down"): aligning,
    }
    for names, make in table.items():
        if wanted(*names):
            with tempfile.TemporaryDirectory() as folder, dask.config.set(scheduler="threads"):
                yield Race(*names, *make(Path(folder)))
