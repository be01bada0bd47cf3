"""Arrays in memory whose dates are spelled otherwise give what they give with plain dates."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import dcopula as dc
from tests.generated import climate

X, Y = (array[:, 0, :2] for array in climate(120))
MONTHS = X.indexes["time"]
A, B = np.random.default_rng(0).multivariate_normal([0, 0], [[1, -0.5], [-0.5, 1]], 9000).T


def rho(a, b):
    return pytest.approx(stats.spearmanr(a, b)[0], abs=1e-9)


def without_index(array, **coords):
    return array.drop_vars("time").assign_coords({name: ("time", each) for name, each in coords.items()})


FORMS = {
    "digits": lambda a: a.assign_coords(time=MONTHS.strftime("%Y%m%d").astype(int)).rename(time="date"),
    "text": lambda a: a.assign_coords(time=MONTHS.strftime("%b %Y")),
    "decimal years": lambda a: a.assign_coords(time=np.round(MONTHS.year + (MONTHS.month - 1) / 12, 3)),
    "beside": lambda a: without_index(a, XTIME=MONTHS).rename(time="Time"),
    "parts": lambda a: without_index(a, year=MONTHS.year, month=MONTHS.month),
    "stacked": lambda a: without_index(a, year=MONTHS.year, month=MONTHS.month).set_index(
        time=["year", "month"]
    ),
    "zoned": lambda a: a.assign_coords(time=MONTHS.tz_localize("Asia/Tokyo")),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_sweep_is_the_same_and_keeps_its_labels(form):
    clean, x = dc.sweep(X, Y[12:]), FORMS[form](X)
    for result in (dc.sweep(x, Y[12:]), dc.sweep(X, FORMS[form](Y)[12:]), dc.sweep(x, FORMS[form](Y)[12:])):
        assert result.attrs["by"] == "month"
        np.testing.assert_allclose(result.theta, clean.theta, rtol=1e-3)
    assert form == "zoned" or dc.rank(x).coords.equals(x.coords)


@pytest.mark.parametrize(
    "given",
    [
        FORMS["digits"](X).rename(date="S"),
        without_index(X, when=MONTHS).rename(time="S"),
        X.assign_coords(time=("time", np.arange(120), {"units": "months since 1991-01-01"})).rename(time="S"),
    ],
)
def test_naming_the_dimension_never_leaves_the_seasons_in(given):
    with pytest.raises(ValueError, match="by=None"):
        dc.sweep(given, given, dim="S")


def test_months_are_not_pooled_as_members():
    x = FORMS["stacked"](X).unstack()
    with pytest.raises(ValueError, match="would mix the seasons"):
        dc.sweep(x, x, dim=["year", "month"])


def test_plain_years_have_baselines_and_match_dates():
    x, y = (xr.DataArray(values[:68], {"time": np.arange(1948, 2016)}) for values in (A, B))
    assert dc.sweep(x, y, baseline=("1961", "1990"), detrend=False).spearman == rho(A[13:43], B[13:43])
    dated = y.assign_coords(time=pd.date_range("1948", periods=68, freq="YE"))[8:]
    assert dc.spearman(x, dated) == rho(A[8:68], B[8:68])


def test_a_trend_runs_along_the_years_and_not_the_members():
    trend, coords = np.linspace(0, 8, 60)[:, None], {"init": np.arange(1955, 2015), "member": np.arange(10)}
    x, y = (xr.DataArray(values[:600].reshape(60, 10) + trend, coords) for values in (A, B))
    for detrend in (True, "auto"):
        found = dc.sweep(x, y, dim=["init", "member"], detrend=detrend).spearman
        # The fitted line is off by about 1 / √600 of the spread.
        assert found == pytest.approx(stats.spearmanr(A[:600], B[:600])[0], abs=0.04)
    x, y = (array.drop_vars("init").rename(init="a") for array in (x, y))
    with pytest.raises(ValueError, match="which of a, member is time"):
        dc.sweep(x, y, dim=["a", "member"], detrend=True)


@pytest.mark.parametrize("step", ["h", "D"])
def test_the_same_moments_in_two_zones(step):
    x, y = (pd.Series(v, pd.date_range("1990", periods=len(v), freq=step, tz="UTC")) for v in (A, B))
    assert dc.spearman(x.tz_convert("America/New_York"), y.tz_convert("Asia/Tokyo")) == rho(A, B)


def test_local_days_in_two_zones():
    x, y = (pd.Series(values, pd.date_range("1990", periods=len(A))) for values in (A, B))
    assert dc.spearman(x.tz_localize("Europe/Berlin"), y.tz_localize("America/New_York")) == rho(A, B)


@pytest.mark.parametrize(
    "dates",
    [
        {"date": MONTHS},
        {None: MONTHS.to_period("M")},
        {"date": MONTHS.strftime("%Y-%m-%d")},
        {"year": range(1991, 2001), "month": range(1, 13)},
    ],
)
def test_an_index_with_levels(dates):
    index = pd.MultiIndex.from_product([["north", "south"], *dates.values()], names=["station", *dates])
    found = dc.sweep(
        *(pd.Series(array.values.T.ravel(), index).sample(frac=1, random_state=0) for array in (X, Y))
    )
    np.testing.assert_allclose(found.theta.sel(station=["north", "south"]), dc.sweep(X, Y).theta, rtol=1e-3)


def parts_of_months(days):
    ends = [np.minimum(day, MONTHS.days_in_month) for day in days]
    return np.column_stack([MONTHS + pd.to_timedelta(end - 1, "D") for end in ends]).ravel()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ((1, 11, 21), (10, 20, 31)),
        ((5, 15, 25), (1, 11, 21)),
        ((1, 15), (15, 31)),
        ((1, 6, 11, 16, 21, 26), (5, 10, 15, 20, 25, 31)),
    ],
)
def test_parts_of_months_match_however_they_are_stamped(ours, theirs):
    count = 120 * len(ours)
    x, y = (pd.Series(v[:count], parts_of_months(days)) for v, days in ((A, ours), (B, theirs)))
    assert dc.spearman(x, y[1:]) == rho(A[1:count], B[1:count])


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [("W-MON", "W-SUN", "on different days"), ("YS-DEC", "YE-JAN", "which years belong together")],
)
def test_periods_that_cannot_be_told(ours, theirs, words):
    x, y = (pd.Series(A[:50], pd.date_range("1950", periods=50, freq=step)) for step in (ours, theirs))
    with pytest.raises(ValueError, match=words):
        dc.spearman(x, y)


def by_levels(*levels, names=None):
    return pd.MultiIndex.from_arrays(levels, names=names)


@pytest.mark.parametrize(
    "index",
    [
        by_levels(MONTHS.year, MONTHS.month, names=[None, None]),
        by_levels(MONTHS.year, MONTHS.month, names=["date", "date"]),
        by_levels(MONTHS.year, MONTHS.month, names=["YR", "MO"]),
        by_levels(MONTHS.year, MONTHS.strftime("%b"), names=["year", "month"]),
        pd.IntervalIndex.from_arrays(MONTHS, MONTHS + pd.offsets.MonthBegin()),
        MONTHS.tz_localize("Europe/London").tz_convert("UTC"),
    ],
)
def test_an_index_that_stands_for_months(index):
    x, y = dc.align(X[:, 0], pd.Series(X[:, 0].values, index))
    np.testing.assert_array_equal([x, y], [X[:, 0]] * 2)


def test_unnamed_levels_that_may_be_quarters_are_refused():
    with pytest.raises(ValueError, match="Name the levels"):
        dc.rank(pd.Series(A[:40], by_levels(MONTHS.year[::3], MONTHS.quarter[::3], names=[None, None])))


DAYS = (MONTHS - pd.Timestamp("1899-12-30")).days


@pytest.mark.parametrize(
    "labels",
    [MONTHS.as_unit("s").asi8, DAYS, 2415018.5 + DAYS, 100 * (MONTHS.year - 1990) + MONTHS.month],
)
def test_dates_that_cannot_be_read_are_not_seasonless(labels):
    with pytest.raises(ValueError, match=r"cannot be read.*by=None"):
        dc.standardize(X.assign_coords(time=labels))


def test_lazy_dates_are_read_and_lost_ones_are_asked_for():
    lazy = FORMS["beside"](X).chunk()
    assert dc.align(lazy, Y[12:])[0].sizes["Time"] == 108
    with pytest.raises(ValueError, match=r"dc\.open.*keep their seasons"):
        dc.rank(lazy.drop_vars("XTIME"))
