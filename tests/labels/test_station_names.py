"""Stations are matched by name, however the names are held or stored."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate
from tests.test_rules import never_compute

NAMES, SHUFFLE = ["north", "Zürich", "south", "east"], [2, 0, 3, 1]
ENCODED = [name.encode() for name in NAMES]
TEXT = {
    "fixed": np.array(NAMES),
    "variable": np.array(NAMES, np.dtypes.StringDType()),
    "bytes": np.array(ENCODED),
    "object": np.array(NAMES, object),
    "object of bytes": np.array(ENCODED, object),
    "pandas": pd.array(NAMES, "string"),
}


def stations(text="fixed", coord="station"):
    return [
        xr.DataArray(a.values[:, 0], {"time": a.time, coord: ("station", TEXT[text])}, ("time", "station"))
        for a in climate(96, 1, 4)
    ]


@pytest.mark.parametrize("ours", TEXT)
@pytest.mark.parametrize("theirs", TEXT)
def test_every_type_of_text_matches_every_other(ours, theirs):
    for our_coord in ("station", "name"):
        for their_coord in ("station", "name"):
            x, y = stations(ours, our_coord)[0], stations(theirs, their_coord)[1]
            for order in (slice(None), SHUFFLE):
                np.testing.assert_array_equal(dc.align(x, y[:, order])[1], y)


@pytest.mark.parametrize("text", TEXT)
@pytest.mark.parametrize("coord", ["station", "name"])
def test_other_names_are_refused(text, coord):
    x, y = stations(text, coord)
    with pytest.raises(ValueError, match="x has Zürich at position 1, and y has Bern"):
        dc.align(x, y.assign_coords({coord: ("station", ["north", "Bern", "south", "east"])}))


@pytest.mark.parametrize("text", TEXT)
@pytest.mark.parametrize("coord", ["station", "name"])
@pytest.mark.parametrize("suffix", ["zarr", "nc"])
def test_a_stored_model_finds_its_stations(text, coord, suffix, tmp_path):
    pairs = dc.pseudo_observations(*stations(text, coord))
    model = dc.fit(pairs, family="frank")
    dc.write(model.isel(station=SHUFFLE), tmp_path / f"model.{suffix}")
    dc.write(pairs, tmp_path / f"pairs.{suffix}")
    expected = dc.flag_anomalies(model, pairs).values
    with (
        xr.open_dataset(tmp_path / f"model.{suffix}", chunks={}) as stored_model,
        xr.open_dataset(tmp_path / f"pairs.{suffix}", chunks={}) as stored_pairs,
    ):
        for given in (pairs, stored_pairs):
            np.testing.assert_array_equal(dc.flag_anomalies(stored_model, given), expected)


def test_lazy_names_reorder_without_computing_values():
    x, y = stations(coord="name")
    with never_compute():
        found = dc.align(x.chunk(2), y[:, SHUFFLE].chunk(3))[1]
    np.testing.assert_array_equal(found, y)


def test_names_may_be_held_by_a_cluster(client):
    x, y = stations(coord="name")
    np.testing.assert_array_equal(dc.align(x, y[:, SHUFFLE].chunk(3).persist())[1], y)


def test_text_that_stations_share_does_not_identify_them():
    x, y = (
        a.drop_vars("name").assign_coords(country=("station", list("aabb")), name=("station", NAMES))
        for a in stations(coord="name")
    )
    np.testing.assert_array_equal(dc.align(x, y[:, ::-1])[1], y)


def test_the_name_of_one_station_is_stored_as_text(tmp_path):
    dc.write(dc.spearman(*stations("bytes")).isel(station=1), tmp_path / "one.zarr")
    assert xr.open_zarr(tmp_path / "one.zarr").station.values.item() == "Zürich"
