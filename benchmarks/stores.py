"""Generated Zarr stores of any size, and the cost of a process that works on them."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import dask.array as da
import numpy as np
import psutil
import xarray as xr

import dcopula as dc


def climate(folder, steps, lats, lons, chunks):
    """Two float32 stores of daily steps whose anomalies depend on each other; their paths."""
    rng, shape, time_ = da.random.default_rng(0), (steps, lats, lons), xr.date_range("1979", periods=steps)
    noise = [rng.standard_normal(shape, dtype="float32", chunks=chunks) for _ in range(2)]
    cycle = (3 * np.cos(2 * np.pi * time_.day_of_year.values / 365)).astype("float32")[:, None, None]
    paths = [folder / "x.zarr", folder / "y.zarr"]
    for path, values in zip(paths, (noise[0] + cycle, noise[1] - 0.5 * noise[0] + cycle), strict=True):
        array = xr.DataArray(values.rechunk(chunks), {"time": time_}, ("time", "lat", "lon"), path.stem)
        dc.write(array, path, overwrite=True, progress=False)
    return paths


def field(folder, side):
    """A float32 store of a lognormal field in cubes of 128³; its path."""
    noise = da.random.default_rng(0).standard_normal((side,) * 3, dtype="float32", chunks=128)
    path = folder / "field.zarr"
    dc.write(
        xr.DataArray(np.expm1(noise), dims=tuple("xyz"), name="delta"), path, overwrite=True, progress=False
    )
    return path


class Cost(NamedTuple):
    seconds: float
    #: The largest sum of the resident memory of the process and its children, sampled every 10 ms.
    peak_bytes: int
    output: str


def cost(*arguments):
    """Of `python` with these arguments."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
            time.sleep(0.01)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed")
        return Cost(time.perf_counter() - started, peak, process.stdout.read())
