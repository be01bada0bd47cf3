"""`python -m benchmarks.reading` reads many small NetCDF files, beside `xarray.open_mfdataset`."""

import argparse
import tempfile
from pathlib import Path

import dask
import numpy as np
import xarray as xr

import dcopula as dc
from benchmarks.timing import Race, run

MOST_RATIO = 1.2

#: The fastest options that still order the files by their dates and refuse another grid.
SAFE = {"data_vars": "minimal", "coords": "minimal", "compat": "override", "join": "exact"}


def write_years(folder, count):
    """A file for each year of monthly maps, under names that are not in the order of the years."""
    rng = np.random.default_rng(0)
    coords = {
        "time": xr.date_range("1700", periods=12 * count, freq="MS"),
        "lat": np.linspace(-85, 85, 18),
        "lon": np.arange(36) * 10.0,
    }
    whole = xr.DataArray(rng.normal(size=(12 * count, 18, 36)).astype("float32"), coords, name="air")
    for year, label in enumerate(rng.permutation(count)):
        whole[12 * year : 12 * year + 12].to_netcdf(folder / f"air_{label:04}.nc")
    return whole


def race(folder, count):
    whole, pattern = write_years(folder, count), str(folder / "*.nc")

    def peer(**options):
        with xr.open_mfdataset(pattern, engine="netcdf4", **SAFE, **options) as dataset:
            return dataset.air.sortby("time").compute() if options else dataset.air.compute()

    def agree(*answers):
        for answer in answers:
            xr.testing.assert_equal(answer, whole)

    peers = {"by_coords": peer, "nested, then sorted": lambda: peer(combine="nested", concat_dim="time")}
    size = f"{count} files of 12 × 18 × 36"
    return Race("open", size, whole.size, lambda: dc.open(pattern).compute(), peers, 1 / MOST_RATIO, agree)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=500, help="at most 560, for NumPy's dates")
    parser.add_argument("--rounds", type=int, default=3, help="each side's best of so many counts")
    options = parser.parse_args()
    # The NetCDF library is not thread-safe, so `parallel=True` is no safe option.
    with tempfile.TemporaryDirectory() as folder, dask.config.set(scheduler="synchronous"):
        reading = race(Path(folder), options.files)
        ours, peer, theirs = run(reading, options.rounds)
    ratio = ours / theirs
    print(f"Opening and reading {reading.size}, on one thread")
    print(f"dcopula.open: {ours:.2f} s; xarray.open_mfdataset ({peer}): {theirs:.2f} s")
    print(f"{ratio:.2f}× its time (target: at most {MOST_RATIO}×)" + " MISSED" * (ratio > MOST_RATIO))


if __name__ == "__main__":
    main()
