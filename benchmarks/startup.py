"""`python -m benchmarks.startup [NAVY_WINDS]` times importing, and the first run of two commands."""

import argparse
import os
import statistics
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
    print("\n| | first run, s | later runs | ratio | target |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path, table = Path(winds or f"{folder}/generated.nc"), Path(folder, "table.csv")
        if not winds:
            inputs.climate(inputs.Grid(132, "MS", 73, 144)).rename(x="UWND", y="VWND").to_netcdf(path)
        inputs.climate(inputs.Grid(2000, "D", 1, 1)).to_dataframe()[["x", "y"]].to_csv(table, index=False)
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
        for words, of, target in ((sweep, path.name, 6), (["fit", table], "2,000 rows", 8)):
            os.environ["NUMBA_CACHE_DIR"] = f"{folder}/kernels of {words[0]}"
            first, *later = (command(*words) for _ in range(4))
            usual = statistics.median(later)
            figures = f"{first:.1f} | {usual:.1f} | {first / usual:.1f}× | {target}×"
            print(f"| `dcopula {words[0]}` of {of} | {figures} |")


if __name__ == "__main__":
    main()
