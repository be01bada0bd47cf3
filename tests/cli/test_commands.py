import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import dcopula as dc
from dcopula._numerics.kernel_cache import cache_folder
from dcopula.cli import main
from tests.generated import climate, field


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DCOPULA_DEBUG", raising=False)
    x, y = climate()
    xr.merge([x, y]).to_netcdf("both.nc")
    xr.concat([x, -x], xr.DataArray([1000.0, 500.0], dims="level", name="level")).to_netcdf("levels.nc")
    y.to_netcdf("water.nc")
    y[:, :2].to_netcdf("smaller.nc")
    field().to_netcdf("box.nc")
    field().where(field() < 2).to_netcdf("holes.nc")


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def in_a_new_process(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True, env=os.environ | environment
    )


def test_after_compile_a_sweep_compiles_nothing(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = in_a_new_process("-m", "dcopula", "compile", "series", "--family", "frank", **cache)
    assert str(tmp_path / "cache") in done.stdout
    done = in_a_new_process("-m", "dcopula", "sweep", "water.nc", "water.nc", "-o", "out.zarr", **cache)
    assert done.stderr == ""
    # The other tests need the same kernels.
    shutil.copytree(tmp_path / "cache", cache_folder().parent, dirs_exist_ok=True)


def test_sweep_takes_the_keywords_of_the_function():
    options = "--method itau --alpha 0.1 --rule band --by none --probability"
    done = run(f"sweep levels.nc water.nc --sel level=1000 {options} -o out.zarr")
    expected = dc.sweep(*climate(), method="itau", alpha=0.1, rule="band", by=None, probability=True)
    xr.testing.assert_equal(xr.open_zarr("out.zarr").drop_vars("level"), expected)
    assert "24: 24 ok" in done.stdout
    assert f"{int(expected.n_low.sum()):,} low and {int(expected.n_high.sum()):,} high" in done.stdout


def test_sweep_of_one_place_into_netcdf():
    run("sweep both.nc --x-var air --y-var water --sel lat=30 --sel lon=60 --sel time=1995:2010 -o out.nc")
    x, y = (array.sel(lat=30, lon=60, time=slice("1995", "2010")) for array in climate())
    xr.testing.assert_equal(xr.load_dataset("out.nc"), dc.sweep(x, y))


def test_sweep_with_a_baseline_per_season():
    x, y = climate()
    run("sweep both.nc --x-var air --y-var water --baseline 1991:2010 --detrend --per season -o span.zarr")
    expected = dc.sweep(x, y, baseline=("1991", "2010"), detrend=True, per="season")
    xr.testing.assert_equal(xr.open_zarr("span.zarr"), expected)
    done = run(
        "sweep both.nc --x-var air --y-var water --x-baseline both.nc "
        "--sel time=2015:2020 --family auto -o runs.zarr"
    )
    expected = dc.sweep(x[-72:], y[-72:], baseline=(x, y), family="auto")
    xr.testing.assert_equal(xr.open_zarr("runs.zarr"), expected)
    assert re.search(r"Families .*\d+ frank", done.stdout)


def test_sweep_on_a_scheduler(cluster):
    run(f"sweep both.nc water.nc --x-var air --scheduler {cluster.scheduler_address} -o out.zarr")
    xr.testing.assert_equal(xr.open_zarr("out.zarr"), dc.sweep(*climate()))


def test_field():
    done = run("field box.nc --smooth 1 --separations 1,2 --bins 8 --workers 1 --memory 1GB -o out.zarr")
    expected = dc.fields.pair_copula(dc.fields.smooth(field(), 1), [1, 2], bins=8)
    xr.testing.assert_equal(xr.open_zarr("out.zarr"), expected)
    assert f"{expected.spearman.values[1]:.4f}" in done.stdout


@pytest.mark.parametrize("line", ["sweep both.nc water.nc --x-var air", "field box.nc --separations 1"])
def test_a_dry_run_writes_nothing(line, tmp_path):
    before = set(tmp_path.iterdir())
    done = run(f"{line} -o out.zarr --dry-run")
    assert {row.split()[0] for row in done.stdout.splitlines()} == {
        "Input",
        "Tiles",
        "Memory",
        "Scratch",
        "Output",
    }
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweep absent.nc water.nc -o out.zarr", "No file or store at absent.nc"),
        (
            "sweep both.nc water.nc -o out.zarr --x-var tas",
            'No variable "tas" in both.nc. It has: air, water. Choose one with --x-var.',
        ),
        ("sweep water.nc both.nc -o out.zarr", "Choose one with --y-var."),
        ("sweep both.nc -o out.zarr", "--x-var and --y-var"),
        ("sweep box.nc box.nc -o out.zarr", "no time dimension"),
        ("sweep water.nc smaller.nc -o out.zarr", "grids differ along lat"),
        ("sweep water.nc water.nc -o out.zarr --alpha 0.7", "between 0 and 0.5"),
        ("sweep water.nc water.nc -o out.zarr --sel level", "DIM=LABEL"),
        ("sweep water.nc water.nc -o out.zarr --sel level=5", "dimensions are time, lat, lon"),
        ("sweep water.nc water.nc -o out.zarr --memory 10MB", "too little"),
        ("sweep water.nc water.nc -o out.zarr --scheduler nonsense://here", "Cannot connect to --scheduler"),
        ("sweep water.nc water.nc -o box.nc", "box.nc exists"),
        ("sweep water.nc water.nc -o water.nc --overwrite", "the input"),
        ("field box.nc --separations 1,9 -o out.zarr", "beyond half the box"),
        ("field holes.nc --separations 1 -o out.zarr", "NaN"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(line, message, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(line)
    assert done.exit_code == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_no_heavy_library():
    code = "import sys, dcopula.cli; print({'numpy', 'xarray', 'dask', 'numba'} & set(sys.modules))"
    assert in_a_new_process("-c", code).stdout.strip() == "set()"


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    code, cache = "import dcopula as dc; dc.rank([3, 1, 2])", {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert "compiling" in in_a_new_process("-c", code, **cache).stderr
    assert in_a_new_process("-c", code, **cache).stderr == ""


def test_compile_for_fields():
    assert "The kernels for fields are ready" in run("compile fields").stdout


def test_the_demo_finds_what_it_planted():
    done = in_a_new_process("-m", "dcopula", "demo", "-o", "demo")
    rows = np.array(re.findall(r" (-?[\d.]+) +(-?[\d.]+)$", done.stdout, re.MULTILINE), float)
    assert len(rows) == 14
    np.testing.assert_allclose(rows[:, 1], rows[:, 0], rtol=0.03, atol=0.05)
    assert re.findall(r"copula is (.*rejected)", done.stdout) == ["not rejected", "rejected"]
    assert all("compiling" in line for line in done.stderr.splitlines())
    assert "exists" in run("demo -o demo").stderr


def test_the_real_files(shared):
    plain = "--no-detrend --margins ranks --per none --rule quadrant"
    done = run(f"sweep {shared('data/navy_winds.nc')} --x-var UWND --y-var VWND -o winds.zarr {plain}")
    assert "31,843 low and 32,417 high" in done.stdout
    run(f"field {shared('data/nbody_z0.zarr')} --smooth 1 --separations 2,6 -o copula.zarr")
    np.testing.assert_allclose(xr.open_zarr("copula.zarr").spearman, [0.474, 0.139], atol=0.04)


def test_a_model_is_trained_once_and_applied_to_one_map():
    x, y = climate()
    y = y.clip(min=19)
    xr.Dataset({"air": x[:300], "water": y[:300]}).to_netcdf("archive.nc")
    xr.Dataset({"wind": -x[300], "water": y[300], "air": x[300]}).to_netcdf("map.nc")
    trained = run("train archive.nc --x-var air --y-var water --family frank,gumbel -o model.zarr")
    assert "dry or saturated mass in 24" in trained.stdout
    expected = dc.apply(dc.train(x[:300], y[:300], family=["frank", "gumbel"]), x[300], y[300], rule="band")
    applied = run("apply model.zarr map.nc --rule band -o flags.zarr")
    assert "trained on 1991-01 to 2015-12" in applied.stdout
    xr.testing.assert_equal(xr.open_zarr("flags.zarr"), expected)
    run("apply model.zarr map.nc --rule band --sel lat=0:30 -o part.zarr")
    xr.testing.assert_equal(xr.open_zarr("part.zarr"), expected.sel(lat=slice(0, 30)))
    assert "the input" in run("apply model.zarr map.nc -o model.zarr --overwrite").stderr

    run("apply model.zarr archive.nc -o many.zarr")
    for result, heading in (("model", "Corrections"), ("many", "Largest events")):
        run(f"report {result}.zarr -o {result}.html")
        assert heading in Path(f"{result}.html").read_text(encoding="utf-8")
    assert "flagged low only where" in run("sweep archive.nc --x-var air --y-var water -o swept.zarr").stdout
    assert "no margins" in run("apply swept.zarr map.nc -o other.zarr").stderr
