import numpy as np
import pandas as pd
import pytest

from dcopula._labels.written_dates import dates_from_digits, dates_from_text

MONTHS = pd.date_range("1950-01", "2020-12", freq="MS")
DAYS = pd.date_range("1999-12-01", periods=500)
HOURS = pd.date_range("2001-03-20", periods=500, freq="h")


@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *(
            (MONTHS, form)
            for form in ("%Y-%m", "%b %Y", "%B %Y", "%b-%y", "%m/%Y", "%m.%Y", "%YM%m", "%Y %b")
        ),
        *((MONTHS, form) for form in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y")),
        *((DAYS, form) for form in ("%F", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%y-%m-%d", "%d%b%Y")),
        *((DAYS, form) for form in ("%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", " %F ")),
        *((HOURS, form) for form in ("%F_%T", "%FT%TZ", "%F %T.%f", "%F %H", "%m/%d/%Y %I:%M %p")),
        *((HOURS, form) for form in ("%Y%m%dT%H%M%S", "%d.%m.%Y %H:%M", "%F %T UTC")),
    ],
)
def test_forms(dates, form):
    np.testing.assert_array_equal(dates_from_text(dates.strftime(form).to_numpy()), dates)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.1.2000", "13.10.2000", "2000-11-02 06:00"], ["2000-01-01", "2000-10-13", "2000-11-02T06"]),
        (["2000Q1", "2000-Q2", "Q4 2000"], ["2000-01", "2000-04", "2000-10"]),
        (["0850-01-16", "1659-02-01", "2300-12-31"], ["0850-01-16", "1659-02-01", "2300-12-31"]),
        ([b"2000-01-01_06:00:00"], ["2000-01-01T06"]),
        (["2000-01-31 24:00", "1st März 2000"], ["2000-02-01", "2000-03-01"]),
        (["01/01/2000", "01/01/2001"], ["2000", "2001"]),
    ],
)
def test_odd_forms(texts, expected):
    np.testing.assert_array_equal(dates_from_text(np.array(texts)), np.array(expected, "datetime64[s]"))


def test_offsets_move_hours_but_not_local_days():
    hours, months = (
        HOURS.tz_localize("UTC").tz_convert("Europe/Berlin"),
        MONTHS.tz_localize("Australia/Sydney"),
    )
    np.testing.assert_array_equal(dates_from_text(hours.astype(str).to_numpy()), HOURS)
    np.testing.assert_array_equal(dates_from_text(months.astype(str).to_numpy()), MONTHS)


def test_an_order_that_cannot_be_told_is_asked_for():
    texts = MONTHS[:12].strftime("%d/%m/%Y").to_numpy()
    with pytest.raises(
        ValueError, match=r'01/02/1950 may be 1950-02-01 \("dmy"\) or 1950-01-02 .*date_order='
    ):
        dates_from_text(texts)
    np.testing.assert_array_equal(dates_from_text(texts, "dmy"), MONTHS[:12])
    np.testing.assert_array_equal(dates_from_text(texts, "mdy"), pd.date_range("1950", periods=12))


@pytest.mark.parametrize("stray", ["30/02/2000", "02/13/2000", "unknown"])
def test_a_stray_text_is_named(stray):
    with pytest.raises(ValueError, match=f"'{stray}' is no date"):
        dates_from_text(np.array([*DAYS.strftime("%d/%m/%Y"), stray]))


@pytest.mark.parametrize(
    "texts",
    [[], [""], ["Amos", "Oslo"], ["1001", "1002"], ["1.5", "2.25"], ["45-67-89"], ["run 01"], [None, 2]],
)
def test_other_texts_are_no_dates(texts):
    assert dates_from_text(np.array(texts, object)) is None


@pytest.mark.parametrize(
    ("dates", "form"), [(MONTHS[::12], "%Y"), (MONTHS, "%Y%m"), (DAYS, "%Y%m%d"), (HOURS, "%Y%m%d%H%M")]
)
def test_digits(dates, form):
    np.testing.assert_array_equal(dates_from_digits(dates.strftime(form).to_numpy().astype(float)), dates)


@pytest.mark.parametrize("numbers", [[], [1, 2], [0, 2000], [200013], [20000230], [2000.5], [2000, np.nan]])
def test_other_numbers_are_no_dates(numbers):
    assert dates_from_digits(np.array(numbers)) is None
