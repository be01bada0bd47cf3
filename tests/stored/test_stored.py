"""Results that earlier releases stored still open whole, and can be used."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner

import dcopula as dc
from dcopula.cli import main
from dcopula.io.reading.stored_results import open_result
from dcopula.io.writing.layout import FORMAT_VERSION
from tests.stored.make import record

HERE = Path(__file__).parent
STORES = sorted(path.with_suffix("") for path in HERE.glob("format-*/*.json"))


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format-{}".format)
def folder(request):
    return HERE / f"format-{request.param}"


def recorded(store):
    """What was in memory when the store was written."""
    return json.loads(store.with_name(f"{store.name}.json").read_text())


def values(store, name):
    return np.array(recorded(store)["variables"][name]["values"])


def with_xarray(store):
    return xr.open_zarr(store) if store.suffix == ".zarr" else xr.open_dataset(store)


def test_every_format_has_its_stores_and_each_store_its_record(folder):
    stores = {*folder.glob("*.zarr"), *folder.glob("*.nc")}
    assert stores
    assert stores == {store for store in STORES if store.parent == folder}


@pytest.mark.parametrize("opener", [with_xarray, open_result])
@pytest.mark.parametrize("store", STORES, ids=lambda store: f"{store.parent.name}/{store.name}")
def test_it_opens_with_all_that_was_stored(store, opener):
    with opener(store) as result:
        found, expected = record(result), recorded(store)
    assert store.parent.name == f"format-{found['attrs'].pop('dcopula_format_version')}"
    assert found["attrs"].pop("dcopula_version")
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize(
    ("store", "name"), [("array.zarr", "air"), ("sweep.zarr", "flag"), ("sweep.nc", "flag")]
)
def test_a_variable_serves_as_an_input(folder, store, name):
    np.testing.assert_array_equal(dc.open(folder / store, name), values(folder / store, name))


@pytest.mark.parametrize(
    ("store", "flags"),
    [("sweep.zarr", "sweep.zarr"), ("sweep.nc", "sweep.nc"), ("seasonal_model.zarr", "seasonal_flag.zarr")],
)
def test_a_model_flags_the_steps_that_it_flagged_then(folder, store, flags):
    expected = values(folder / flags, "flag")
    assert {-1, 0, 1} < set(expected.ravel())
    rule = "quadrant" if folder.name == "format-1" else "opposite"  # what the default meant then
    with with_xarray(folder / store) as model:
        np.testing.assert_array_equal(
            dc.flag_anomalies(model, with_xarray(folder / "pairs.zarr"), rule=rule), expected
        )


def test_pairs_give_the_model_that_they_gave_then(folder):
    model = dc.fit(with_xarray(folder / "pairs.zarr"), family=["frank", "clayton"], per="season").compute()
    for name in ("family", "rotation", "theta", "n", "status"):
        np.testing.assert_allclose(model[name], values(folder / "seasonal_model.zarr", name), rtol=1e-4)


def test_a_model_gives_the_return_periods_that_it_gave_then(folder):
    found = dc.compound(with_xarray(folder / "sweep.zarr"), u=0.9, v=[0.1, 0.2], corner="high-low")
    np.testing.assert_allclose(found.return_and, values(folder / "compound.zarr", "return_and"), rtol=1e-4)


@pytest.mark.parametrize(
    ("store", "variable"),
    [
        ("sweep.zarr", "flag"),
        ("sweep.nc", "flag"),
        ("sweep_360_day.zarr", "flag"),
        ("seasonal_model.zarr", "theta"),
        ("pair_copula.zarr", "copula"),
        ("minkowski.zarr", "genus"),
        ("one_point.zarr", "pdf"),
        ("rank_correlation.zarr", "spearman"),
    ],
)
def test_it_makes_a_report(folder, store, variable, tmp_path):
    run = CliRunner().invoke(main, ["report", str(folder / store), "-o", str(tmp_path / "report.html")])
    assert run.exit_code == 0, run.output
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<img" in page
    assert f">{variable}<" in page


def test_a_map_shows_the_stored_values(folder):
    mesh = dc.plot.map(folder / "sweep.zarr", "spearman", coastlines=False).collections[0]
    expected = values(folder / "sweep.zarr", "spearman")
    np.testing.assert_allclose(np.sort(mesh.get_array().compressed()), np.sort(expected[~np.isnan(expected)]))


@pytest.mark.parametrize(
    ("draw", "store", "name"),
    [
        ("genus", "minkowski.zarr", "genus"),
        ("rank_correlation", "rank_correlation.zarr", "spearman"),
        ("rank_correlation", "pair_copula.zarr", "spearman"),
    ],
)
def test_a_curve_shows_the_stored_values(folder, draw, store, name):
    curves = [sorted(line.get_ydata()) for line in getattr(dc.plot, draw)(folder / store).lines]
    assert sorted(values(folder / store, name)) in curves


@pytest.mark.parametrize("store", ["model.zarr", "model.nc"])
@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_trained_model_judges_new_steps_as_it_did_then(version, store):
    folder = HERE / f"format-{version}"
    new = with_xarray(folder / "new_steps.zarr")
    found = dc.apply(folder / store, new).assign(predicted=dc.predict(folder / store, new))
    for name in ("flag", "p", "u", "v", "extrapolated", "predicted"):
        np.testing.assert_allclose(found[name], values(folder / "applied.zarr", name), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_trained_model_gives_probabilities(version):
    model = open_result(HERE / f"format-{version}" / "model.zarr")
    driver = str(model.margin.values[0])
    median = dc.sample(model, 2000)[driver].compute().median("draw")
    found = dc.probability(model, {driver: dc.above(median)}).probability
    np.testing.assert_allclose(found, 0.5, atol=4.5 * 0.5 / np.sqrt(2000))


def test_flags_make_events_and_a_model_makes_figures(folder):
    stored, pairs = with_xarray(folder / "sweep.zarr"), with_xarray(folder / "pairs.zarr")
    assert len(dc.events(stored)) == len(
        dc.events(stored.flag.copy(data=values(folder / "sweep.zarr", "flag")))
    )
    assert dc.plot.rank_scatter(stored.isel(lat=0, lon=0), pairs.isel(lat=0, lon=0)).lines
    found = dc.compound(folder / "sweep.zarr", u=0.9, v=0.9)
    np.testing.assert_allclose(found.return_years, found.return_and / 12)
