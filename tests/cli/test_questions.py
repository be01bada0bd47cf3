"""`dcopula probability` and `dcopula compare`."""

import pytest
import xarray as xr
from click.testing import CliRunner

import dcopula as dc
from dcopula.cli import main
from tests.generated import climate


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (x, y) = tmp_path_factory.mktemp("questions"), climate(lats=2, lons=2)
    xr.merge([x, y.assign_attrs(units="mm d-1")]).to_netcdf(folder / "both.nc")
    options = "--x-var air --y-var water --family frank --replicates 5 --seed 3"
    assert (
        "5 replicates, with the seed 3"
        in run(f"train {folder}/both.nc {options} -o {folder}/early.nc").stdout
    )
    dc.write(dc.train(x + 1, y.assign_attrs(units="mm/day"), family="frank"), folder / "late.nc")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.delenv("DCOPULA_DEBUG", raising=False)


def test_probability_of_one_place():
    conditions = '--event "air > 15 degC" --event "water<26 mm/day" --event "water >= q0.1"'
    done = run(
        f"probability early.nc {conditions} --months DJF --interval 0.5 --sel lat=50 --sel lon=3 -o p.nc"
    )
    event = {"x": dc.above("15 degC"), "y": [dc.below(26), dc.above(quantile=0.1)]}
    expected = dc.probability("early.nc", event, months=[12, 1, 2], interval=0.5).sel(lat=60, lon=0).compute()
    xr.testing.assert_allclose(xr.load_dataset("p.nc"), expected)
    assert "lat=60" in done.stdout
    assert f"{float(expected.return_period):.3g} years (50% interval" in done.stdout


def test_probability_given_an_exact_value():
    run('probability early.nc --event "y > 90th percentile" --given "x=270" --months jul --year 2000 -o g.nc')
    expected = dc.probability("early.nc", {"y": dc.above(quantile=0.9)}, {"x": 270}, 7, 2000)
    xr.testing.assert_allclose(xr.load_dataset("g.nc"), expected)


def test_less_than_a_quantile_has_the_dry_days():
    x, y = climate(lats=1, lons=1)
    dc.write(dc.train(x, (y - y.median()).clip(0), family="frank"), "dry.nc")
    done = run('probability dry.nc --event "y < quantile 0.1" --event "x > 30" --months jun-aug -o d.nc')
    expected = dc.probability("dry.nc", {"y": dc.below(quantile=0.1)}, months=[6, 7, 8])
    xr.testing.assert_allclose(xr.load_dataset("d.nc").probability, expected.probability)
    assert "Check its units" in done.stdout


def test_compare():
    done = run('compare early.nc late.nc --event "air > quantile 0.9" --event "water <= 20" -o c.nc')
    expected = dc.compare("early.nc", "late.nc", {"x": dc.above(quantile=0.9), "y": dc.below(20)})
    xr.testing.assert_allclose(xr.load_dataset("c.nc"), expected)
    assert f"x (air) {float(expected.contribution.sel(cause='x').mean()):+.3g}" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--event air", 'such as "tas > 30 degC"'),
        ('--event "air = 3"', "only --given takes ="),
        ('--event "air > warm"', "a number and then its units"),
        ('--event "tas > 3"', "has x (air) and y (water)"),
        ('--event "air > 3" --months summer', "6,7,8"),
        ('--event "air > 3" --sel time=2000', "Cannot select along time"),
        ('--event "air > 3" --interval 0.9', "--replicates 200"),
    ],
)
def test_wrong_calls(arguments, message):
    done = run(f"probability late.nc {arguments} -o never.nc")
    assert done.exit_code
    assert message in done.stderr
