"""How long the command takes to answer, and to compile."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.series import generated
from benchmarks.timing import timed


def seconds(*arguments, **environment):
    command = [sys.executable, "-m", "dcopula", *map(str, arguments)]
    return timed(
        lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
    )[0]


def report():
    print(f"\n`dcopula --help`: {min(seconds('--help') for _ in range(3)):.2f} s (target: 0.5 s)")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for array, file in zip(generated(132, 10_000), ("x.nc", "y.nc"), strict=True):
            array.rename("values").to_netcdf(folder / file)
        sweep = ["sweep", folder / "x.nc", folder / "y.nc", "-o", folder / "out.zarr", "--overwrite"]
        first, later = (seconds(*sweep, NUMBA_CACHE_DIR=name) for _ in range(2))
    print(f"`dcopula sweep` of 10,000 cells of 132 months: {later:.1f} s")
    print(f"Compiling, in the first sweep alone: {first - later:.1f} s (target: 20 s)")
