import tracemalloc

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

import dcopula as dc

EARTH = 4 * np.pi * 6371.0**2


def flags(values, lat=None, lon=None, time=None):
    steps, rows, columns = np.shape(values)
    coords = {
        "time": xr.date_range("2000", periods=steps) if time is None else time,
        "lat": (np.arange(rows) + 0.5) * 180 / rows - 90 if lat is None else lat,
        "lon": np.arange(columns) * 360 / columns if lon is None else lon,
    }
    return xr.Dataset({"flag": (tuple(coords), np.asarray(values, "float32"))}, coords)


def random_flags(shape=(14, 9, 12)):
    return np.random.default_rng(0).choice([-1, 0, 1, np.nan], shape, p=[0.22, 0.5, 0.22, 0.06])


def areas(shape):
    bands = np.diff(np.sin(np.linspace(-np.pi / 2, np.pi / 2, shape[1] + 1)))
    return np.broadcast_to((EARTH / 2 * bands / shape[2])[:, None], shape)


def brute_force(values, distance=1):
    """Each event's sign, first and last step, peak area, duration and severity, from a graph of cells."""
    cells, links = np.arange(values.size).reshape(values.shape), []
    for a, b in ((cells[:-1], cells[1:]), (cells[:, :-1], cells[:, 1:]), (cells, np.roll(cells, 1, 2))):
        links.append(np.stack([a, b])[:, values.flat[a] == values.flat[b]])
    links = np.hstack(links)
    _, label = sparse.csgraph.connected_components(
        sparse.coo_array((np.ones(links.shape[1]), links), (values.size,) * 2)
    )
    rows = []
    for event in np.unique(label[np.abs(values.ravel()) == 1]):
        inside = (label == event).reshape(values.shape)
        area = (inside * areas(values.shape)).sum(axis=(1, 2))
        steps, severity = np.flatnonzero(area), (distance * areas(values.shape))[inside].sum()
        rows.append(
            (values[inside][0], *steps[[0, -1]], round(area.max(), 1), len(steps), round(severity, 1))
        )
    return sorted(rows)


def as_rows(events):
    days = ((events[name] - pd.Timestamp("2000")).dt.days for name in ("start", "end"))
    return sorted(
        zip(
            events.sign,
            *days,
            events.peak_area.round(1),
            events.duration,
            events.severity.round(1),
            strict=True,
        )
    )


@pytest.mark.parametrize("route", ["scratch", "scratch on a cluster", "no shared disk"])
@pytest.mark.parametrize("chunks", [{"time": 1}, {"lat": 2, "lon": 5}])
def test_events_equal_brute_force_in_any_chunks(route, chunks, starved):
    result = flags(random_flags())
    whole = dc.events(result)
    assert as_rows(whole) == brute_force(result.flag.values)
    assert whole.peak_area.is_monotonic_decreasing
    with starved(route, task_bytes=2**13):
        pd.testing.assert_frame_equal(dc.events(result.chunk(chunks)), whole)
        pd.testing.assert_frame_equal(
            dc.events(result.chunk(chunks), min_area=2e7), whole[whole.peak_area >= 2e7]
        )


def test_events_of_an_index_equal_brute_force_in_any_chunks(starved):
    values = np.random.default_rng(0).normal(size=(14, 9, 12)).round(1)
    values[3, 4, 5], values[4, 4, 5] = np.nan, np.inf
    index = flags(values).flag.copy(data=values)
    above = abs(index[0]).where(index.lat < 60)
    low, high = values < -0.5, (values > above.values) & np.isfinite(values)
    whole = dc.events(index, below=-0.5, above=above)
    assert as_rows(whole) == brute_force(
        1.0 * high - low, np.where(low, -0.5 - values, values - above.values)
    )
    pd.testing.assert_frame_equal(dc.events(index, below=-0.5), whole[whole.sign < 0].reset_index(drop=True))
    with starved(task_bytes=2**13):
        found = dc.events(index.chunk(lat=2, lon=5), below=-0.5, above=above[::-1].T.chunk(3))
    pd.testing.assert_frame_equal(found, whole, check_exact=True)


def test_a_value_stored_as_the_threshold_is_in_no_event():
    assert dc.events(flags(np.full((2, 3, 4), 30.1)).flag, above=30.1).empty


def test_wrong_thresholds():
    result = flags(random_flags())
    with pytest.raises(TypeError, match="one variable, not a Dataset"):
        dc.events(result, below=0)
    for keywords, message in [
        ({"below": 1, "above": -1}, "below is higher than above"),
        ({"above": [1, 2]}, "above must be a finite number"),
        ({"above": result.flag}, "above changes along time"),
        ({"below": result.flag[0, :4]}, "grids differ along lat"),
    ]:
        with pytest.raises(ValueError, match=message):
            dc.events(result.flag, **keywords)


def test_the_order_of_cells_and_steps_changes_nothing():
    result = flags(random_flags())
    shuffled = result.roll(lon=5, roll_coords=True).isel(
        lat=slice(None, None, -1), time=np.arange(14) * 5 % 14
    )
    pd.testing.assert_frame_equal(dc.events(shuffled.transpose("lon", "time", "lat")), dc.events(result))
    xr.testing.assert_equal(dc.flagged_area(shuffled).sortby("time"), dc.flagged_area(result))


def test_an_event_on_the_seam_has_its_centre_there():
    values = np.zeros((3, 9, 12))
    values[1:, 4, [0, 11]] = -1
    (event,) = dc.events(flags(values)).itertuples()
    assert (event.sign, event.lat, event.lon) == (-1, 0, 345)
    assert dc.events(flags(values, lon=np.arange(-180, 180, 30))).lon[0] == 165
    assert len(dc.events(flags(values, lon=np.arange(12)))) == 2
    assert len(dc.events(flags(values, lon=[0, 1, 2, 3, 4, 5, 354, 355, 356, 357, 358, 359]))) == 1


def test_nothing_joins_across_a_gap_in_time():
    time = pd.to_datetime(["2000-02-27", "2000-02-28", "2000-12-01", "2000-12-02"])
    events = dc.events(flags(np.ones((4, 3, 4)), time=time))
    assert (events.start.tolist(), events.end.tolist()) == (time[::2].tolist(), time[1::2].tolist())
    np.testing.assert_allclose(events.peak_area, EARTH)


def test_no_flags_no_events():
    assert dc.events(flags(np.zeros((4, 3, 4)))).shape == (0, 9)


def test_a_curvilinear_grid_has_the_same_areas():
    regular = flags(random_flags(), lat=np.linspace(40, 44, 9), lon=np.linspace(0, 5.5, 12))
    lat, lon = np.meshgrid(regular.lat, regular.lon, indexing="ij")
    curved = xr.Dataset({"flag": (("time", "j", "i"), regular.flag.values)}, {"time": regular.time})
    curved = curved.assign_coords(lat=(("j", "i"), lat), lon=(("j", "i"), lon))
    np.testing.assert_allclose(dc.events(curved).peak_area, dc.events(regular).peak_area, rtol=1e-3)


def test_flagged_area_is_the_share_of_the_valid_area():
    values = random_flags()
    values[3] = np.nan
    found, area = dc.flagged_area(flags(values)), areas(values.shape)
    valid = np.where(np.arange(14) == 3, np.nan, (area * np.isfinite(values)).sum(axis=(1, 2)))
    np.testing.assert_allclose(found.low, (area * (values == -1)).sum(axis=(1, 2)) / valid)
    np.testing.assert_allclose(found.high, (area * (values == 1)).sum(axis=(1, 2)) / valid)


def test_without_latitudes():
    values = random_flags()
    bare = flags(values).rename(lat="j", lon="i")
    np.testing.assert_allclose(
        dc.flagged_area(bare).low, (values == -1).sum((1, 2)) / np.isfinite(values).sum((1, 2))
    )
    with pytest.raises(ValueError, match="needs latitudes and longitudes"):
        dc.events(bare)
    with pytest.raises(ValueError, match="also has level"):
        dc.events(flags(values).expand_dims(level=[1, 2]))
    with pytest.raises(TypeError, match="a Dataset with flag, as sweep gives"):
        dc.events(bare.rename(flag="theta"))


def peak_bytes(compute):
    with dask.config.set(scheduler="synchronous", num_workers=1):
        tracemalloc.start()
        try:
            compute()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def test_the_memory_of_events_does_not_grow_with_the_events_that_have_ended():
    specks = np.random.default_rng(0).choice([-1, 0, 1], (1600, 40, 80), p=[0.08, 0.84, 0.08])
    short, long = flags(specks[:200]), flags(specks)
    dc.events(short)  # imports take memory too
    with dc.options(memory="16MB"):
        peaks = [peak_bytes(lambda each=each: dc.events(each, min_area=1e9)) for each in (short, long)]
    assert peaks[1] < 1.5 * peaks[0]


def test_the_flagged_area_takes_less_memory_than_the_flags():
    result = flags(random_flags((200, 40, 80)))
    assert peak_bytes(lambda: dc.flagged_area(result)) < result.flag.nbytes


@pytest.mark.parametrize("column", [0, [0]])
def test_one_meridian_counts_with_its_areas(column):
    result = flags(np.repeat(random_flags()[..., :1], 12, axis=2)).isel(lat=[3, 0, 8, 1, 2, 7, 4, 5, 6])
    found = dc.flagged_area(result.isel(lon=column))
    np.testing.assert_allclose(found.low, dc.flagged_area(result).low)


@pytest.mark.parametrize(
    ("stray", "dtype"),
    [(0.5, "float32"), (-3, "float32"), (1 + 1e-12, "float64"), (2, "int8"), (-(2**15), "int16")],
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_values_that_are_no_flags_are_refused(stray, dtype, order):
    values = np.zeros((40, 9, 12), dtype, order)
    values[17, 4, 5] = stray
    result = flags(values).copy(data={"flag": values})
    lazy_area = dc.flagged_area(result.chunk(4))
    for call in (
        lambda: dc.events(result),
        lambda: dc.events(result.chunk(4)),
        lambda: dc.flagged_area(result.flag),
        lambda: dc.plot.flagged_area(result),
        lazy_area.compute,
    ):
        with pytest.raises(ValueError, match=f"must hold flags.* it holds {stray}"):
            call()


@pytest.mark.parametrize(("missing", "dtype"), [(-128, "int8"), (-128, "int64"), (np.inf, "float64")])
def test_other_marks_of_missing_flags(missing, dtype):
    values = random_flags()
    marked = flags(values).copy(data={"flag": np.nan_to_num(values, nan=missing).astype(dtype)})
    assert as_rows(dc.events(marked)) == brute_force(values)
    xr.testing.assert_equal(dc.flagged_area(marked), dc.flagged_area(flags(values)))


def test_booleans_are_flags():
    values = random_flags() == 1
    result = flags(values).astype(bool)
    assert as_rows(dc.events(result)) == brute_force(values.astype(float))
    expected = (values * areas(values.shape)).sum(axis=(1, 2)) / EARTH
    np.testing.assert_allclose(dc.flagged_area(result).high, expected)
