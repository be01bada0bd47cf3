"""`python -m benchmarks.scale` shows that memory and time per value stay flat on inputs larger than memory.

At full size it needs about 50 GB of disk.
"""

import argparse
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import dask
import numpy as np

import dcopula as dc
from benchmarks import stores
from benchmarks.timing import timed

MEMORY = "1.5GB"
STEPS, LONS = 3653, 720
MAPS, SERIES = (1, -1, -1), (-1, 1, -1)

GAUSSIANIZE = f"""
import sys, dcopula as dc
with dc.options(memory="{MEMORY}", scratch=sys.argv[3]):
    dc.write(dc.gaussianize(dc.open(sys.argv[1]), ...), sys.argv[2], overwrite=True)
"""


def command(folder, *arguments):
    output = ["-o", folder / "out.zarr", "--overwrite", "--scratch", folder]
    return stores.cost("-m", "dcopula", *arguments, *output)


def flat_memory(work, runs):
    """A row for each (label, values, cost), the first of which is the small one."""
    smallest = None
    for label, values, cost in runs:
        per_value = cost.seconds / values * 1e9
        smallest = smallest or per_value
        figures = f"{cost.peak_bytes / 1e9:.2f} | {cost.seconds:.0f} | {per_value:.1f}"
        print(f"| {work} | {label} | {figures} | {per_value / smallest:.2f}× |", flush=True)


def sweeps(folder, scale):
    """For each size, a run of each command of series."""
    for lats in (max(1, round(n * scale)) for n in (38, 380, 760)):
        x, y = stores.climate(folder, STEPS, lats, LONS, MAPS)
        values, model = STEPS * lats * LONS, folder / "model.zarr"
        costs = {"sweep": command(folder, "sweep", x, y, "--memory", MEMORY)}
        costs["train"] = command(folder, "train", x, y, "--family", "frank", "--memory", MEMORY)
        (folder / "out.zarr").rename(model)
        costs["apply"] = command(folder, "apply", model, x, y, "--memory", MEMORY)
        shutil.rmtree(model)
        yield {name: (f"2 × {4 * values / 1e9:.1f} GB", values, cost) for name, cost in costs.items()}
    for path in (x, y):
        shutil.rmtree(path)


def fields(folder, scale, job):
    for side in (round(n * scale ** (1 / 3)) for n in (475, 1024, 1290)):
        yield f"{side}³, {4 * side**3 / 1e9:.1f} GB", side**3, job(stores.field(folder, side))
        shutil.rmtree(folder / "out.zarr")


def memory(folder, scale):
    print(f"| work, with {MEMORY} allowed | input | peak, GB | seconds | ns a value | against the smallest |")
    print("|---|---|--:|--:|--:|--:|")
    sizes = list(sweeps(folder, scale))
    for name in sizes[0]:
        flat_memory(f"`dcopula {name}`, one map per chunk", [runs[name] for runs in sizes])
    options = ["--smooth", 2, "--separations", "4,12", "--memory", MEMORY]
    flat_memory(
        "`dcopula field --smooth`", fields(folder, scale, lambda f: command(folder, "field", f, *options))
    )
    script = ["-c", GAUSSIANIZE]
    flat_memory(
        "`gaussianize`", fields(folder, scale, lambda f: stores.cost(*script, f, folder / "out.zarr", folder))
    )


def overhead(folder, scale):
    """Zarr to Zarr against its floor, on one thread, with the memory that makes maps go through scratch."""
    for name, chunks, target in (("whole series", SERIES, 1.3), ("maps", MAPS, 2)):
        paths = stores.climate(folder, STEPS, max(1, round(76 * scale)), LONS, chunks)
        floors, totals = [], []
        with dask.config.set(scheduler="threads", num_workers=1), dc.options(memory=MEMORY, scratch=folder):
            for _ in range(2):
                reading, (x, y) = timed(lambda paths=paths: [dc.open(path).load() for path in paths])
                floors.append(reading + timed(lambda x=x, y=y: dc.sweep(x, y))[0])
                del x, y
                result = dc.sweep(*map(dc.open, paths))
                totals.append(timed(lambda r=result: dc.write(r, folder / "out.zarr", overwrite=True))[0])
        ratio = min(totals) / min(floors)
        print(
            f"Zarr to Zarr, chunks of {name}: {ratio:.2f}× reading and sweeping in memory (target: {target}×)"
        )


def parallel(folder, scale):
    x, y = stores.climate(folder, STEPS, max(1, round(380 * scale)), LONS, SERIES)

    def sweep(workers, place=0):
        own = folder / f"run{place}"
        own.mkdir(exist_ok=True)
        return command(own, "sweep", x, y, "--workers", workers).seconds

    one, two = sweep(1), sweep(2)
    with ThreadPoolExecutor() as pool:
        independent = 2 * one / np.mean(list(pool.map(sweep, [1, 1], [0, 1])))
    gains = f"{one / two:.2f}×, two independent processes {independent:.2f}×"
    print(f"Two workers gain {gains}: {one / two / independent:.2f} of that (target: 0.85)")


def main():
    parts = {part.__name__: part for part in (memory, overhead, parallel)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(parts)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the inputs' sizes")
    parser.add_argument("--folder", help="for the stores and for scratch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder, redirect_stdout(None):
        memory(Path(folder), 0.02)  # compiles the kernels, which would flatter the larger inputs
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            parts[name](Path(folder), options.scale)


if __name__ == "__main__":
    main()
