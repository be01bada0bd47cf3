import numpy as np
import pytest
import xarray as xr

import dcopula as dc
from tests.generated import climate

EVENT = {"air": dc.above(quantile=0.9), "water": dc.below(quantile=0.1)}


@pytest.fixture(scope="module")
def series():
    x, y = climate(lats=2, lons=4)
    return {"air": x, "water": y}


@pytest.fixture(scope="module")
def model(series):
    return dc.train(series, family="frank")


def one(given):
    return given.isel(lat=1, lon=2)


def test_seasons_of_one_cell_and_of_many(model, ax):
    model = model.assign(tau_by_month=model.tau_by_month + np.cos(model.month) / 4)
    _, curve, whole_year = dc.plot.seasonal_dependence(one(model), ax=ax).lines
    np.testing.assert_array_equal(curve.get_ydata(), one(model).tau_by_month)
    assert whole_year.get_ydata()[0] == one(model).tau
    ax.clear()
    median = dc.plot.seasonal_dependence(model.sel(month=[1, 2, 12]), ax=ax).lines[1]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["Dec", "Jan", "Feb"]
    np.testing.assert_allclose(
        median.get_ydata(), model.tau_by_month.sel(month=[12, 1, 2]).median(["lat", "lon"])
    )


def test_a_margin_s_bands_hold_their_share_of_the_points(model, series, ax):
    dc.plot.trained_margin(one(model), one(series["water"]), ax=ax)
    at, values = ax.collections[0].get_offsets().T
    for bars, share in zip(ax.containers, (0.9, 0.5), strict=True):
        low, high = np.array([bar.get_bbox().intervaly for bar in bars])[at.round().astype(int) - 1].T
        assert ((low < values) & (values < high)).mean() == pytest.approx(share, abs=0.04)


def test_a_margin_s_density_is_that_of_its_month(model, series, ax):
    air = one(series["air"])
    for patch in dc.plot.trained_margin(one(model), air, months=7, ax=ax).patches:
        density, edges, _ = patch.get_data()
        mean = density @ (np.diff(edges**2) / 2) / (density @ np.diff(edges))
        assert mean == pytest.approx(float(air[6::12].mean()), abs=0.1)


@pytest.mark.parametrize("swapped", [False, True])
def test_a_contour_has_its_return_period(model, series, ax, swapped):
    way = -1 if swapped else 1
    names, corner = [*series][::way], "-".join(["high", "low"][::way])
    data = [one(series[name]) for name in names]
    dc.plot.return_periods(
        one(model), *data, corner=corner, periods=[5, 50], months=7, variables=names, ax=ax
    )
    points, contours = ax.collections
    np.testing.assert_array_equal(points.get_offsets()[:, 0], data[0][6::12])
    for period, path in zip([5, 50], contours.get_paths(), strict=True):
        air, water = (xr.DataArray(each) for each in path.vertices.T[::way])
        found = dc.probability(one(model), {"air": dc.above(air), "water": dc.below(water)}, months=7)
        np.testing.assert_allclose(found.return_period, period, rtol=0.1)


def test_data_must_be_the_model_s(model, series):
    air, water = map(one, series.values())
    for call, message in (
        (lambda: dc.plot.trained_margin(model, air), "one cell, but model also runs along lat, lon"),
        (lambda: dc.plot.trained_margin(one(model), air.rename("t")), "has air and water, not 't'"),
        (lambda: dc.plot.trained_margin(one(model), air.assign_attrs(units="degC")), "model has K"),
        (lambda: dc.plot.trained_margin(one(model), series["air"][:, 0, 0]), "same cells"),
        (lambda: dc.plot.return_periods(one(model), water, air), "x is water, but must be air"),
        (lambda: dc.plot.return_periods(one(model), periods=[0]), "above 0"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_the_causes_lead_from_the_first_probability_to_the_second(model, series, ax):
    change = dc.compare(model, dc.train(series | {"air": series["air"] + 1}, family="frank"), EVENT)
    cell = one(change).assign(
        {
            f"{n}_{end}": one(change)[n] + d
            for n in ("first", "second", "contribution")
            for end, d in (("low", -0.01), ("high", 0.01))
        }
    )
    bars = dc.plot.compare(cell, ax=ax).patches
    tops = [bar.get_y() + bar.get_height() for bar in bars]
    np.testing.assert_allclose(
        tops, [cell["first"], *(cell["first"] + cell.contribution.cumsum()), cell["second"]]
    )
    np.testing.assert_allclose(np.mean(ax.collections[1].get_segments(), axis=1)[:, 1], tops)
    ax.clear()
    mean = change["second"].weighted(xr.DataArray([1 + 0.2588, 1 - 0.2588], dims="lat")).mean()
    assert dc.plot.compare(change, ax=ax).patches[-1].get_height() == pytest.approx(float(mean), rel=0.01)
