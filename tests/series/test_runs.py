"""Runs past a threshold."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import dcopula as dc
from tests.catalogue import random_chunks
from tests.test_rules import never_compute

MEASURES = ["duration", "severity", "peak", "partner"]


def index(steps=240, cells=3, freq="MS", calendar="standard", seed=0):
    """Standard normal, with memory."""
    values = signal.lfilter([0.6], [1, -0.8], np.random.default_rng(seed).normal(size=(cells, steps)))
    time = xr.date_range("1991", periods=steps, freq=freq, calendar=calendar)
    return xr.DataArray(values.T, {"time": time, "cell": np.arange(cells)}, attrs={"units": "mm"})


def brute_force(values, above, end, min_duration, partner, window):
    above, end = np.broadcast_to(above, len(values)), np.broadcast_to(end, len(values))
    seen, found, step = np.isfinite(values + partner), np.full((4, len(values)), np.nan), 0
    while step < len(values):
        first = step
        step += 1
        if not (seen[first] and values[first] > above[first]):
            continue
        while step < len(values) and seen[step] and values[step] > end[step]:
            step += 1
        inside, around = slice(first, step), slice(max(first - window, 0), step + window)
        if step - first >= min_duration:
            severity = np.maximum(values - above, 0)[inside].sum()
            found[:, first] = (
                step - first,
                severity,
                values[inside].max(),
                partner[around][seen[around]].max(),
            )
    return found


def years_of(found):
    return (found.duration.count("time") / found.runs_per_year).values


VALUES = st.sampled_from([-1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, np.nan, np.inf])


@given(
    st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=40),
    st.sampled_from([1, 0]),
    st.integers(1, 3),
    st.sampled_from([0, 2, 99]),
)
def test_runs_equal_brute_force(steps, end, min_duration, window):
    values, partner = np.array(steps).T
    expected = brute_force(values, 1, end, min_duration, partner, window)
    shared = {"min_duration": min_duration, "partner": partner, "window": window}
    np.testing.assert_array_equal(dc.runs(values, above=1, end=end, **shared).to_dataarray(), expected)
    mirrored = dc.runs(-values, below=-1, end=-end, **shared)
    np.testing.assert_array_equal(mirrored.assign(peak=-mirrored.peak).to_dataarray(), expected)


@pytest.mark.parametrize(("side", "threshold"), [("below", -0.5), ("above", 1.0)])
def test_runs_equal_those_of_climate_indices(side, threshold):
    peer = pytest.importorskip("climate_indices.runs")
    x = index().round(1).where(index(seed=1) < 1.5)
    found = dc.runs(random_chunks(x, np.random.default_rng(0)), min_duration=2, **{side: threshold}).compute()
    for cell in range(3):
        theirs, ours = peer.identify_runs(x[:, cell].values, threshold, side, 2), found.isel(cell=cell)
        np.testing.assert_array_equal(np.flatnonzero(ours.duration.notnull()), theirs.start_index)
        np.testing.assert_allclose(
            ours.dropna("time").to_dataarray(), [theirs.duration, theirs.magnitude, theirs.peak_value]
        )


def test_thresholds_for_each_cell_and_step():
    x, partner = index(), index(seed=1)
    above = x.groupby("time.month").quantile(0.8).sel(month=x.time.dt.month)
    end = x.min("time") / 2
    expected = [
        brute_force(x.values[:, k], above.values[:, k], end.values[k], 1, partner.values[:, k], 1)
        for k in range(3)
    ]
    found = dc.runs(x[::-1], above=above[:, ::-1].chunk(7), end=end, partner=partner, window=1)
    np.testing.assert_allclose(found.to_dataarray().transpose("cell", ...), expected)
    assert set(found.coords) == {"time", "cell", "runs_per_year", "years_observed"}


def test_a_cell_without_a_threshold_or_values_was_not_observed():
    x = index(cells=4)
    x[:, 1] = np.nan
    found = dc.runs(x, above=xr.DataArray([np.nan, 0, 99, 0], dims="cell"))
    assert found.duration[:, :3].isnull().all()
    np.testing.assert_array_equal(found.runs_per_year[:3], [np.nan, np.nan, 0])


def test_a_value_stored_as_the_threshold_is_not_past_it():
    values = np.array([30.1, 30.3, 30.2], "float32")  # the first is rounded up, and the second down
    assert dc.runs(values, above=30.1).duration[1] == 2
    assert dc.runs(values, below=30.3).duration.sum() == 2


@pytest.mark.parametrize(
    ("freq", "calendar", "steps"),
    [
        ("YS", "standard", 4),
        ("QS", "360_day", 16),
        ("ME", "standard", 48),
        ("D", "standard", 1461),
        ("D", "noleap", 1460),
        ("D", "360_day", 1440),
        ("6h", "standard", 5844),
    ],
)
def test_runs_per_year_counts_the_time_observed(freq, calendar, steps):
    x = index(steps, 2, freq, calendar) + np.eye(steps, 1) * 9
    x[steps // 4 : steps // 2, 1] = np.nan
    np.testing.assert_allclose(years_of(dc.runs(x, above=0)), [4, 3], atol=1 / 365)  # for the leap day


@pytest.mark.parametrize(("freq", "steps"), [("MS", 120), ("D", 3650)])
def test_a_record_of_winters_has_a_year_for_each(freq, steps):
    x, partner = (index(steps, freq=freq, calendar="noleap", seed=seed) for seed in (0, 1))
    winter = x.time.dt.season == "DJF"
    selected, masked = (
        dc.runs(each, above=0, partner=partner, window=2) for each in (x[winter], x.where(winter))
    )
    xr.testing.assert_equal(selected, masked.sel(time=winter))
    np.testing.assert_allclose(years_of(selected), 10)


def test_half_a_year_is_no_season():
    np.testing.assert_allclose(years_of(dc.runs(index(6), above=-9)), 0.5)
    assert np.isnan(dc.runs([1, 2, 3], above=1).runs_per_year)


def test_a_partner_without_leap_days_cuts_no_run():
    x, partner = (index(800, freq="D", calendar=calendar) for calendar in ("standard", "noleap"))
    assert (dc.runs(x, above=-9, partner=partner).duration[0] == 799).all()


def test_no_run_or_window_joins_two_members():
    x, partner = (index(seed=seed).rename(cell="member") for seed in (0, 1))
    apart, pooled = (
        dc.runs(x, above=-1, partner=partner, window=30, dim=dim) for dim in ("time", ["member", "time"])
    )
    xr.testing.assert_equal(*(each.reset_coords(drop=True) for each in (apart, pooled)))
    assert pooled.runs_per_year == pytest.approx(apart.runs_per_year.mean())


def test_thresholds_are_converted():
    x = (index() + 30).round().assign_attrs(units="degC")
    expected = dc.runs(x, above=30)
    xr.testing.assert_identical(dc.runs(x, above="303.15 K"), expected)
    kelvin = xr.DataArray([303.65] * 3, dims="cell", attrs={"units": "K"})
    xr.testing.assert_equal(dc.runs(x, above=kelvin).duration, expected.duration)


def test_runs_are_ready_for_train():
    x = index(6000, calendar="noleap").assign_attrs(units="K")
    found = dc.runs(x.chunk(time=1000), below=-0.5, partner=x.assign_attrs(units="m"))
    assert [found[name].units for name in MEASURES] == ["1", "K", "K", "m"]
    with never_compute():
        model = dc.train(found[["duration", "severity"]], margins=("ranks", "genpareto"), family="gaussian")
    model, found = model.compute(), found.compute()
    assert (model.n == found.duration.count("time")).all()
    # A severity is a difference, so 1 °C of it is 1 K.
    years = dc.probability(model, {"severity": dc.above("1 degC")}).return_period
    count = (found.severity > 1).sum("time")
    assert (abs(500 / years - count) < 3 * np.sqrt(count)).all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"below": None}, "one threshold, below or above, but got neither"),
        ({"above": 1}, "but got both"),
        ({"below": np.nan}, "below must be a finite number"),
        ({"below": "dry"}, "text such as"),
        ({"index": [1, 2], "below": "1 mm"}, "the index has no attribute units"),
        ({"end": -2}, "end is lower than below"),
        ({"min_duration": 0}, "min_duration must be a whole number"),
        ({"window": 2}, "give a partner too"),
        ({"partner": index(freq="D")}, "daily steps.* y is the partner"),
        ({"below": index()[:100]}, "below lacks 140 of the index's steps"),
        ({"below": index(cells=2)[0]}, "grids differ along cell"),
        ({"below": index().groupby("time.month").mean()}, "below has the dimension month"),
        ({"below": index()[0].assign_attrs(units="K")}, "below has the units K, which do not convert to mm"),
        ({"index": index()[[0, 1, 1, 2]]}, "index has several steps at 1991-02"),
    ],
)
def test_wrong_calls(keywords, message):
    with pytest.raises(ValueError, match=message):
        dc.runs(**{"index": index(), "below": -1} | keywords)


def test_a_lazy_end_on_the_wrong_side_fails_when_it_is_computed():
    lazy = dc.runs(index(), above=0, end=index().chunk().max("time"))
    with pytest.raises(ValueError, match="end is higher than above"):
        lazy.compute()
