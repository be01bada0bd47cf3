"""GRIB's steps are dated by the periods that they stand for. All values are generated."""

import numpy as np
import pandas as pd
import pytest

import dcopula as dc

eccodes = pytest.importorskip("eccodes")

GRID = {"Ni": 3, "Nj": 2, "iDirectionIncrementInDegrees": 10, "jDirectionIncrementInDegrees": 10}
GRID |= {"latitudeOfFirstGridPointInDegrees": 10, "latitudeOfLastGridPointInDegrees": 0}
GRID |= {"longitudeOfFirstGridPointInDegrees": 0, "longitudeOfLastGridPointInDegrees": 20}
MONTHS = pd.date_range("2000-11-01", periods=5, freq="MS")


def message(value, start="2000-01-01", edition=2, **keys):
    handle, start = eccodes.codes_grib_new_from_samples(f"regular_ll_sfc_grib{edition}"), pd.Timestamp(start)
    when = {"dataDate": int(f"{start:%Y%m%d}"), "dataTime": 100 * start.hour}
    for key, setting in (GRID | when | keys).items():
        eccodes.codes_set(handle, key, setting)
    eccodes.codes_set_values(handle, np.full(6, float(value)))
    coded = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return coded


def over(value, start, hours, statistic="accum"):
    keys = {"productDefinitionTemplateNumber": 8, "stepType": statistic, "stepRange": "{}-{}".format(*hours)}
    return message(value, start, **keys)


@pytest.fixture
def opened(tmp_path):
    def write_and_open(messages, *variable, **keywords):
        (tmp_path / "a.grib").write_bytes(b"".join(messages))
        return dc.open(tmp_path / "a.grib", *variable, **keywords)

    return write_and_open


def series(array):
    return array.isel(latitude=0, longitude=0).to_series()


@pytest.mark.parametrize("statistic", ["avg", "accum", "max"])
def test_a_statistic_of_a_month_belongs_to_that_month(opened, statistic):
    found = opened(over(k, start, (0, 24 * start.days_in_month), statistic) for k, start in enumerate(MONTHS))
    assert list(found.valid_time.dt.month) == [11, 12, 1, 2, 3]
    assert list(series(found)) == [0, 1, 2, 3, 4]


def test_a_range_that_is_counted_in_months(opened):
    keys = {"productDefinitionTemplateNumber": 8, "typeOfStatisticalProcessing": 0}
    keys |= {"indicatorOfUnitOfTimeRange": 3, "forecastTime": 0}
    keys |= {"indicatorOfUnitForTimeRange": 3, "lengthOfTimeRange": 1}

    def ending(start):
        end = start + pd.offsets.MonthBegin()
        parts = {"year": end.year, "month": end.month, "day": 1, "hour": 0}
        return {f"{part}OfEndOfOverallTimeInterval": number for part, number in parts.items()}

    found = opened(message(1, start, **keys, **ending(start)) for start in MONTHS)
    assert list(found.valid_time.dt.month) == [11, 12, 1, 2, 3]


def test_a_seasonal_forecast_is_dated_by_its_verifying_month(opened):
    local = {"setLocalDefinition": 1, "localDefinitionNumber": 16, "stream": "msmm", "type": "fcmean"}
    hours = 24 * np.cumsum(MONTHS.days_in_month)
    found = opened(
        message(k, MONTHS[0], 1, **local, number=0, verifyingMonth=int(f"{month:%Y%m}"), step=int(hours[k]))
        for k, month in enumerate(MONTHS)
    )
    assert list(series(found).index) == list(MONTHS)


def running(statistic):
    """Two forecasts of a day in steps of six hours, whose own values are 1 to 8."""
    for day, own in enumerate(np.arange(1.0, 9).reshape(2, 4)):
        for k in range(4):
            total = own[: k + 1].sum() / (k + 1 if statistic == "avg" else 1)
            yield over(total, f"2000-01-0{day + 1}", (0, 6 * k + 6), statistic)


@pytest.mark.parametrize("statistic", ["accum", "avg"])
def test_running_sums_and_means_are_parted(opened, statistic, tmp_path):
    found = series(opened(running(statistic)))
    assert list(found.index) == list(pd.date_range("2000-01-01 03:00", periods=8, freq="6h"))
    np.testing.assert_allclose(found, np.arange(1, 9), rtol=1e-5)
    later = opened(running(statistic), sel={"time": slice("2000-01-01 12:00", "2000-01-02 06:00")})
    np.testing.assert_allclose(series(later), [3, 4, 5], rtol=1e-5)
    for k, each in enumerate(running(statistic)):
        (tmp_path / f"f{9 - k}.grib2").write_bytes(each)
    pd.testing.assert_series_equal(series(dc.open(tmp_path / "f*.grib2")), found)


def test_a_running_sum_without_the_step_before_is_missing(opened):
    found = series(opened(list(running("accum"))[3:]))
    assert found.index[0] == pd.Timestamp("2000-01-01 21:00")
    np.testing.assert_allclose(found, [np.nan, 5, 6, 7, 8])


def test_a_forecast_begins_with_an_empty_sum(opened):
    found = opened(over(total, "2000-01-01", (0, 6 * k)) for k, total in enumerate([0, 1, 3, 6]))
    assert list(series(found)) == [1, 2, 3]


def test_the_control_joins_the_perturbed_members(opened):
    found = opened(
        message(
            10 * day + member, f"2000-01-0{day}", 1, **ensemble, type="pf" if member else "cf", number=member
        )
        for ensemble in [{"setLocalDefinition": 1, "localDefinitionNumber": 1, "stream": "enfo"}]
        for day in (1, 2)
        for member in range(3)
    )
    np.testing.assert_array_equal(found[..., 0, 0], [[10, 20], [11, 21], [12, 22]])


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        (lambda: [message(1), message(2, "2000-01-02"), message(5)], "more than once for 2000-01-01"),
        (lambda: running("max"), "ever longer periods"),
        (lambda: [over(1, "2000-01-01", (0, hours)) for hours in (3, 6, 12, 18)], "from 3 to 6 hours"),
        (lambda: [message(1), message(2, "2000-01-02")[:-9]], "cut short"),
        (
            lambda: [message(1), message(2, typeOfLevel="isobaricInhPa", level=500)],
            "t_surface, t_isobaricInhPa",
        ),
        (lambda: [message(1), message(2, shortName="sp")], "has 2 variables: t, sp"),
    ],
)
def test_what_cannot_be_told(opened, messages, words):
    with pytest.raises((OSError, ValueError), match=words):
        opened(messages())


def test_a_bulletins_heading_and_a_second_variable(opened):
    messages = [b"****0000000180****\nYTPA85 KWBC 010000\r\r\n", message(1), message(7, shortName="sp")]
    assert opened(messages, "sp").values.max() == 7


def test_a_step_is_chosen_among_lead_times(opened):
    runs = [message(hours, f"2000-01-0{day}", step=hours) for day in (1, 2) for hours in (0, 24)]
    with pytest.raises(OSError, match=r'^In .*sel=\{"step": 0\}.* It has: 0, 24'):
        opened(runs)
    found = series(opened(runs, sel={"step": "24"}))
    assert (list(found), list(found.index.day)) == ([24, 24], [2, 3])


def test_a_forecast_month_is_chosen(opened):
    local = {"setLocalDefinition": 1, "localDefinitionNumber": 16, "stream": "msmm", "type": "fcmean"}
    # The second month of one run and the first of the other have the same step.
    runs = [
        message(
            lead,
            "2000-10-31" if k else "2000-10-01",
            1,
            **local,
            verifyingMonth=200010 + lead,
            forecastMonth=lead,
            number=k,
            step=720 * (lead + 1 - k),
        )
        for k in range(2)
        for lead in (1, 2)
    ]
    found = opened(runs, sel={"forecastMonth": 2})
    assert (found == 2).all()
    assert found.valid_time == MONTHS[1]


def test_rain_that_is_coded_as_an_instant_is_a_running_sum(opened):
    found = opened(message(k * k, edition=1, paramId=228, timeRangeIndicator=0, P1=k) for k in (1, 2, 3))
    assert list(series(found)) == [1, 3, 5]


def test_of_two_sums_for_a_step_the_shorter_is_read(opened):
    ranges = [(start, end) for end in (3, 6, 9, 12) for start in (0, (end - 1) // 6 * 6)]
    assert (
        list(series(opened(over(end - start, "2000-01-01", (start, end)) for start, end in ranges)))
        == [3] * 4
    )


def test_one_of_each_run_of_maxima_can_be_selected(opened):
    assert list(series(opened(running("max"), sel={"step": 24}))) == [10, 26]
    assert list(series(opened(running("max"), sel={"time": ["2000-01-01 12:00", "2000-01-02 12:00"]}))) == [
        10,
        26,
    ]
