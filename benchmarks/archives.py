"""`python -m benchmarks.archives` runs the jobs whose staging, graph or memory could grow too fast.

`era5` needs about 20 GB of disk.
"""

import argparse
import pickle
import re
import tempfile
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import xarray as xr
import zarr
from distributed import Client, LocalCluster

import dcopula as dc
from benchmarks import stores
from benchmarks.timing import timed
from dcopula._engine import piece_files

HOURS, MEMORY = 745_000, "600MB"
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def row(job, measured, target):
    print(f"| {job} | {measured} | {target} |", flush=True)


def counted_reads():
    """The list of the sizes of the pieces that this process reads from now on."""
    sizes, read = [], piece_files.Staged.read

    def counted(*given):
        sizes.append(getattr(piece := read(*given), "nbytes", 0))
        return piece

    piece_files.Staged.read = counted
    return sizes


def in_own_process(function, *arguments):
    code = f"from benchmarks.archives import *; {function.__name__}(*{list(map(str, arguments))})"
    return stores.cost("-c", code)


def halos(folder):
    for side, separations in ((256, [2, 4, 8, 16, 32, 64]), (512, [10, 50, 100])):
        path = stores.field(folder, side)
        dc.fields.pair_copula(dc.open(path)[:64, :64, :64], [2]).compute()
        loaded = timed(lambda path=path, s=separations: dc.fields.pair_copula(dc.open(path).load(), s))[0]
        with dc.options(memory="1.5GB", scratch=folder), dask.config.set(num_workers=1):
            lazy = timed(dc.fields.pair_copula(dc.open(path), separations).compute)[0]
        job = f"lazy `pair_copula`, {side}³, separations {separations[0]} to {separations[-1]}, one thread"
        row(job, f"{lazy:.1f} s, {lazy / loaded:.2f}× in memory", "1.5×")


def reads(folder):
    sizes, counts = counted_reads(), []
    for steps in (1000, 4000):
        paths = stores.climate(folder, steps, 100, 720, (1, -1, -1))
        sizes.clear()
        with dc.options(memory=MEMORY, scratch=folder):
            dc.write(dc.sweep(*map(dc.open, paths)), folder / "out.zarr", overwrite=True)
        counts.append(len(sizes))
    row("a sweep of maps, 4× the steps", f"{counts[1] / counts[0]:.1f}× the scratch reads", "6×")


def empty_hourly_store(path, rows, columns):
    """All its chunks are missing, which serves to build a graph."""
    time_ = xr.date_range("1940", periods=HOURS, freq="h")
    xr.Dataset(coords={"time": time_}).to_zarr(path, consolidated=False)
    for name in "xy":
        shape, dims = (HOURS, rows, columns), ("time", "lat", "lon")
        zarr.create_array(
            path, name=name, shape=shape, chunks=(1, *shape[1:]), dtype="f4", dimension_names=dims
        )


def build_hourly_graph(path):
    started = time.perf_counter()
    with dc.options(memory="18GB"), dask.config.set(num_workers=16):
        result = dc.sweep(dc.open(path, "x"), dc.open(path, "y"))
    layers, seconds = result.__dask_graph__().layers, time.perf_counter() - started
    work = [layer for name, layer in layers.items() if re.match("stage|sweep", name)]
    largest = max(len(pickle.dumps(next(iter(layer.values())))) for layer in work)
    slabs = [next(iter(layer.values())).args[2].cuts for layer in work if layer.scratch_bytes]
    piece = min(4 * np.prod([np.diff(cuts).mean() for cuts in slab]) for slab in slabs)
    files = sum(array.data.npartitions for array in result.data_vars.values())
    tasks = sum(map(len, layers.values()))
    print(f"{seconds:.0f} s, {tasks:,} tasks, pieces of {piece / 1e3:.0f} kB, ", end="")
    print(f"{largest / 1e3:.0f} kB a task, {files:,} files")


def graph(folder):
    empty_hourly_store(folder / "era5.zarr", 721, 1440)
    cost = in_own_process(build_hourly_graph, folder / "era5.zarr")
    target = "1 GB, 30 s, 400,000 tasks, 256 kB, 20 kB, 60,000 files"
    row("the graph for hourly ERA5", f"{cost.peak_bytes / 1e9:.2f} GB, {cost.output.strip()}", target)


def bounded(job, folder):
    with dc.options(memory=MEMORY, scratch=folder), dask.config.set(num_workers=1):
        x, y = (dc.open(f"{folder}/{name}.zarr") for name in "xy")
        if job == "significant":
            result = dc.sweep(x, y).flag.where(dc.significance(x, y).significant)
        elif job == "unchunked":
            result = dc.sweep(*(xr.open_dataarray(f"{folder}/{name}.zarr", chunks=None) for name in "xy"))
        elif job == "joint_index":
            pairs = dc.pseudo_observations(x, y)
            result = dc.joint_index(dc.fit(pairs, family="clayton"), pairs)
        else:
            theta = xr.DataArray(da.random.default_rng(0).uniform(0, 3, (721, 1440)), dims=("lat", "lon"))
            model = xr.Dataset({"family": 3, "rotation": 90, "df": np.nan}).broadcast_like(theta)
            result = dc.compound(model.assign(theta=theta), u=0.9, v=0.9)
        dc.write(result, f"{folder}/out.zarr", overwrite=True)


def memory(folder):
    stores.climate(folder, 1500, 100, 720, (-1, 1, -1))
    jobs = {
        "significant": "`flag.where(significant)` of 2 × 0.4 GB",
        "unchunked": "a sweep of those from `xr.open_dataarray`",
        "joint_index": "their `joint_index` for Clayton",
        "compound": "`compound` for a rotated Clayton, a million cells",
    }
    for name, job in jobs.items():
        peak = min(in_own_process(bounded, name, folder).peak_bytes for _ in range(2))  # the first compiles
        row(job, f"{peak / 1e6:.0f} MB", MEMORY)


def era5(folder):
    """A thousandth of the cells at full length. Each chunk is as many bytes as one of the real maps."""
    time_, shape = xr.date_range("1940", periods=HOURS, freq="h"), (HOURS, 23, 45)
    for seed, name in enumerate("xy"):
        noise = da.random.default_rng(seed).standard_normal(shape, dtype="f4", chunks=(1000, -1, -1))
        dc.write(xr.DataArray(noise, {"time": time_}, ("time", "lat", "lon"), name), folder / f"{name}.zarr")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="2.5GB", **LOOPBACK) as cluster,
        Client(cluster),
        dc.options(scratch=folder),
    ):
        result = dc.sweep(*(dc.open(folder / f"{name}.zarr") for name in "xy"))
        seconds = timed(lambda: dc.write(result, folder / "out.zarr"))[0]
    each = f"{2 * seconds / np.prod(shape) * 1e9:.0f} ns a step and worker"
    row("1,035 cells of hourly ERA5's length, on two processes", f"{seconds:.0f} s, {each}", "")


def main():
    parts = {part.__name__: part for part in (halos, reads, graph, memory, era5)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(parts)}")
    parser.add_argument("--folder", help="for the stores and for scratch")
    options = parser.parse_args()
    print("| job | measured | at most |\n|---|---|---|")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
