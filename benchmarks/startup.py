"""`python -m benchmarks.startup [NAVY_WINDS]` times importing, compiling and a small sweep by the command."""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.commands import python
from benchmarks.timing import timed

IMPORT = """
import time, xarray, dask.array
started = time.perf_counter()
import dcopula
{}
print(time.perf_counter() - started)
"""


def command(*arguments):
    return timed(lambda: python("-m", "dcopula", *arguments))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("winds", nargs="?", help="navy_winds.nc; by default generated data of its shape")
    winds = parser.parse_args().winds
    print("| | seconds | target |\n|---|--:|--:|")
    for name, more in (("`import dcopula`", ""), ("the same, and loading `sweep`", "dcopula.sweep")):
        least = min(float(python("-c", IMPORT.format(more))) for _ in range(5))
        print(f"| {name}, after xarray and Dask | {least:.2f} | 0.5 |")
    print(f"| `dcopula --help` | {min(command('--help') for _ in range(5)):.2f} | 0.5 |")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"], path = folder, Path(winds or f"{folder}/generated.nc")
        if not winds:
            inputs.climate(inputs.Grid(132, "MS", 73, 144)).rename(x="UWND", y="VWND").to_netcdf(path)
        sweep = [
            "sweep",
            path,
            "--x-var",
            "UWND",
            "--y-var",
            "VWND",
            "-o",
            f"{folder}/out.zarr",
            "--overwrite",
        ]
        first, *later = (command(*sweep) for _ in range(4))
    print(f"| `dcopula sweep` of {path.name} | {min(later):.1f} | 4 |")
    print(f"| compiling, in the first sweep alone | {first - min(later):.1f} | 20 |")


if __name__ == "__main__":
    main()
