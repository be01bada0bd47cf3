"""Each workflow, on generated data."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate, field

WORKFLOWS = Path(__file__).parents[1] / "workflows"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    x, y = climate()
    x.expand_dims(level=[1000.0, 850.0], axis=1).to_netcdf("air.mon.mean.nc")
    x.to_netcdf("air.nc")
    y.rename("pr_wtr").to_netcdf("pr_wtr.eatm.mon.mean.nc")

    def script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments, "-o", "out"])
        runpy.run_path(str(WORKFLOWS / name))
        assert list(Path("out").glob("*.png"))
        return capsys.readouterr().out

    yield script
    plt.close("all")


def number(pattern, text):
    return float(re.search(pattern + r" *(-?[\d.]+)", text)[1])


def test_global_sweep(run):
    assert "events, the largest" in run("global_sweep.py", "air.nc", "pr_wtr.eatm.mon.mean.nc")
    assert xr.open_zarr("out/anomalies.zarr").theta.mean() == pytest.approx(-4, abs=0.3)


def test_one_place(run):
    printed = run("one_place.py")
    assert "At 30 N, 300 E" in printed
    assert number("theta", printed) == pytest.approx(-4, abs=1)
    assert number("Rule band:", printed) > number("Rule quadrant:", printed) > 0


def test_quantile_regression(run):
    printed = run("quantile_regression.py")
    assert "clayton, rotated by 180" in printed
    assert number("outer curves:", printed) == pytest.approx(90, abs=2.5)


def test_density_field(run):
    np.expm1(field((32, 32, 32))).to_netcdf("box.nc")
    printed = run("density_field.py", "box.nc")
    none, monotone, stochastic = (
        number(f"{bias} +2.0", printed) for bias in ("none", "monotone", "stochastic")
    )
    assert none == monotone > stochastic


def test_hot_and_dry(run):
    assert number("tenths meet", run("hot_and_dry.py", "air.nc", "pr_wtr.eatm.mon.mean.nc")) == pytest.approx(
        3, abs=0.4
    )


def test_impact(run):
    printed = run(
        "impact.py", "air.nc", "pr_wtr.eatm.mon.mean.nc", "--months", "7", "--box", "0", "0", "0", "60"
    )
    # The index is made of two cells, and tells nothing of the others.
    corner = 0.2 - dc.families.Frank(-4).cdf(0.8, 0.2)
    assert number("hot:", printed) == pytest.approx(100 * corner / 0.2, abs=4)
    assert number("warm too:", printed) == pytest.approx(number("hot:", printed), abs=4)


def test_the_notebook_runs_and_draws():
    # In a process of its own, as Jupyter's client leaves an event loop open.
    code = (
        "import nbclient, nbformat, sys; print(nbclient.execute(nbformat.read(sys.argv[1], 4), timeout=300))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, WORKFLOWS / "tour.ipynb"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("'image/png'") == 3
