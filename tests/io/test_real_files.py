"""Real files run from the command line with nothing but the names of their variables."""

import pytest
import xarray as xr
from click.testing import CliRunner

from dcopula.cli import main


def run(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize(
    ("files", "names", "steps", "cells"),
    [
        (["navy_winds.nc"], ("UWND", "VWND"), "132, 1982-01 to 1992-12; seasons: month", "10,512"),
        (["ipsl_tas.nc", "ipsl_pr.nc"], (), "1,032, 2015-01 to 2100-12; seasons: month", "400"),
        (
            ["ahccd_stations.nc"],
            ("tasmax", "pr"),
            "23,360, 1950-01-01 to 2013-12-31; seasons: dayofyear",
            "3",
        ),
        (["cordex_iberia_winters.nc"], ("tas", "pr"), "1,805, ", "840"),
        (["um_a1b.nc", "um_e1.nc"], (), "240, 1860 to 2099; seasons: ", "1,813"),
    ],
)
def test_climate(files, names, steps, cells, shared, tmp_path):
    options = [f"--{axis}-var={name}" for axis, name in zip("xy", names, strict=False)]
    printed = run("sweep", *(shared(f"data/{file}") for file in files), *options, "-o", tmp_path / "out.zarr")
    assert f"Steps     {steps}" in printed
    assert f"Cells     {cells}: " in printed


@pytest.mark.parametrize("store", ["nbody_z0.zarr", "nbody_initial.zarr"])
def test_fields(store, shared, tmp_path):
    run("field", shared(f"data/{store}"), "--separations", 0.5, "-o", tmp_path / "out.zarr")
    assert 0 < xr.open_zarr(tmp_path / "out.zarr", consolidated=False).spearman.values.item() < 1
