import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcopula as dc
from dcopula._engine.sources import Source
from dcopula.io.reading.tables import is_table, open_table

MONTHS = pd.date_range("1999-01", periods=36, freq="MS", name="date", unit="us")
VALUES = np.random.default_rng(0).normal(0, 5, (2, 36, 2)).round(2)
VALUES[1, 4] = np.nan
STATIONS = ["007", "010"]

WIDE = pd.DataFrame({"heat": VALUES[0, :, 0], "rain": VALUES[1, :, 0]}, MONTHS)
WIDE_TEXT = WIDE.to_csv()
LONG = pd.DataFrame(
    {"heat": VALUES[0].ravel(), "rain": VALUES[1].ravel()},
    pd.MultiIndex.from_product([MONTHS, STATIONS], names=["date", "station"]),
)
LONG_TEXT = LONG.to_csv()
BY_YEAR = pd.DataFrame(WIDE.heat.to_numpy().reshape(3, 12), [1999, 2000, 2001], MONTHS[:12].strftime("%b"))
BY_YEAR = BY_YEAR.rename_axis(index="Year", columns=None)


def dated(**columns):
    return pd.DataFrame(columns | WIDE.to_dict("list"))


def under_header(row, text=WIDE_TEXT):
    return text.replace("\n", f"\n{row}\n", 1)


@pytest.fixture
def read(tmp_path):
    def opened(text, variable=None, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return open_table(Source.at(tmp_path / "table.csv"), variable, **options)

    return opened


def assert_wide(found):
    xr.testing.assert_equal(found, WIDE.rename_axis("time").to_xarray())
    assert found.attrs == {"layout": "wide"}


def assert_long(found):
    xr.testing.assert_equal(found, LONG.rename_axis(["time", "station"]).to_xarray())
    assert found.attrs == {"layout": "long"}


YEAR_MONTH = dated(Year=MONTHS.year, Month=MONTHS.month)
WIDE_FORMS = {
    "plain": WIDE_TEXT,
    "newest first": WIDE[::-1].to_csv(),
    "German": WIDE.rename_axis("Datum").to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"),
    "German months": WIDE.to_csv(sep=";", decimal=",", date_format="%m.%Y"),
    "American": WIDE.to_csv(date_format="%m/%d/%y"),
    "months by name": WIDE.to_csv(date_format="%b-%y"),
    "digits": WIDE.to_csv(date_format="%Y%m%d"),
    "digits without a heading": WIDE.rename_axis(None).to_csv(date_format="%Y%m"),
    "year.month": WIDE.to_csv(date_format="%Y.%m"),
    "year and month": YEAR_MONTH.to_csv(index=False),
    "year once": dated(
        Year=[d.year if d.month == 1 else "" for d in MONTHS], Month=MONTHS.strftime("%B")
    ).to_csv(),
    "day of year": dated(year=MONTHS.year, yday=MONTHS.day_of_year).to_csv(index=False),
    "decimal years": dated(year=(1999 + np.arange(36) / 12).round(2)).to_csv(index=False),
    "middles of months": dated(time=(1999 + np.arange(0.5, 36) / 12).round(3)).to_csv(index=False),
    "a spreadsheet's days": dated(Date=(MONTHS - pd.Timestamp("1899-12-30")).days).to_csv(index=False),
    "pandas' index": WIDE.reset_index().to_csv(),
    "R's write.table": WIDE.reset_index().to_csv(sep=" ", index_label=False, na_rep="NA", quoting=2),
    "aligned": YEAR_MONTH.to_string(index=False),
    "numpy's savetxt": "# " + YEAR_MONTH.to_csv(index=False, sep=" ", na_rep="nan"),
    "Markdown": "".join(f"|{line}|\n" for line in under_header("---,---,---").replace(",", "|").split()),
    "titles": "Report,,\nMade,2020-01-01,\nLatitude,45.2,\n,,\n" + WIDE_TEXT,
    "a table of the station above": "lat,lon,height\n52.5,13.4,38\n\n" + YEAR_MONTH.to_csv(index=False),
    "positions under the names": under_header("Latitude,45.2,46.1"),
    "comments": "# a, b, c\n" + WIDE_TEXT.replace("\n2000-01", "\n# moved, twice, to, town\n2000-01"),
    "joined files": WIDE[:9].to_csv() + WIDE[9:].to_csv(),
    "totals and notes": WIDE_TEXT + "Total,1.5,2.5\nMean,1,2\n\nSource: a survey of 2020, revised\n",
    "commas at the ends": WIDE_TEXT.replace("\n", ",\n").replace("rain,", "rain"),
    "old line ends": WIDE_TEXT.replace("\n", "\r"),
    "a declared mark": "Missing: -99.9\n" + WIDE.to_csv(na_rep="-99.90"),
    "dashes": WIDE.to_csv(na_rep="-"),
    "melted": WIDE.reset_index().melt("date").to_csv(index=False),
    "flags": WIDE.assign(flag="A").to_csv(),
}
BY_DATE = LONG.reset_index()
LONG_FORMS = {
    "plain": LONG_TEXT,
    "by station": LONG.swaplevel().sort_index().to_csv(),
    "gaps left out": LONG.stack().dropna().rename_axis(["date", "site", "element"]).rename("value").to_csv(),
    "merged dates": BY_DATE.assign(date=BY_DATE.date.mask(BY_DATE.date.duplicated())).to_csv(index=False),
    "spaces in labels": LONG_TEXT.replace(",007,", ", 007\xa0,", 3),
    "id": LONG_TEXT.replace("station", "ID"),
    "names too": BY_DATE.assign(NAME=["Amos, QC", "Oslo, NO"] * 36).to_csv(index=False, quoting=1),
    "USGS": "# notes\n"
    + under_header(
        "5s\t20d\t15s\t14n\t14n",
        LONG.assign(agency_cd="USGS")
        .reset_index()
        .set_index("agency_cd")
        .rename(columns={"station": "site_no"})
        .to_csv(sep="\t"),
    ),
    "on its side": LONG.rename_axis(columns="variable").stack().unstack("date").to_csv(),
}
INDEX_FORMS = {
    "CPC": BY_YEAR.rename_axis(None).to_string(),
    "months down, years across": BY_YEAR.T.rename_axis("Month").to_csv(),
    "an annual column": BY_YEAR.assign(Annual=1.5, DJF=2.5).to_csv(),
    "numbered months": BY_YEAR.set_axis(range(1, 13), axis=1).to_csv(),
    "PSL": f" 1999 2001\n{BY_YEAR.rename_axis(None).to_string(header=False)}\n -99.99\n Nino 3\n 1981 2010\n",
}


@pytest.mark.parametrize("text", WIDE_FORMS.values(), ids=WIDE_FORMS)
def test_wide(read, text):
    assert_wide(read(text))


@pytest.mark.parametrize("text", LONG_FORMS.values(), ids=LONG_FORMS)
def test_long(read, text):
    assert_long(read(text))


@pytest.mark.parametrize("text", INDEX_FORMS.values(), ids=INDEX_FORMS)
def test_years_by_months(read, text):
    xr.testing.assert_equal(read(text), WIDE.heat.rename("value").rename_axis("time").to_frame().to_xarray())


@pytest.mark.parametrize(
    "last", ["2002 1.5", "2002 1.5" + "-99.9" * 11, "2002 1.5" + " -9.9" * 11 + "\n -9.9"]
)
def test_the_running_year_of_an_index(read, last):
    top = "MISSING = -99.9\n" if "-99.9" in last else "1999 2002\n"
    found = read(f"{top}{BY_YEAR.rename_axis(None).to_string(header=False)}\n{last}").value
    np.testing.assert_array_equal(found, [*WIDE.heat, 1.5, *[np.nan] * 11])


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("year,a\n1659,1\n1660,2\n", ["1659", "1660"]),
        ("year,mm\n2000,1.0\n2001,2e0\n2002,300\n", ["2000", "2001", "2002"]),
        ("Date,Time,a\n31/01/2000,23:30,1\n01/02/2000,0:30,2\n", ["2000-01-31T23:30", "2000-02-01T00:30"]),
        ("time a\n2000-01-01 06:00 1\n2000-01-01 12:00 2\n", ["2000-01-01T06", "2000-01-01T12"]),
        ("date,hour,a\n20000101,23,1\n20000101,24,2\n", ["2000-01-01T23", "2000-01-02"]),
        (
            "#YY MM DD hh mm a\n#yr mo dy hr mn m/s\n2000 01 02 03 50 1\n2000 01 02 04 50 2\n",
            ["2000-01-02T03:50", "2000-01-02T04:50"],
        ),
        ("year,month,day,time,a\n2000,1,2,6:00,1\n2000,1,2,18:00,2\n", ["2000-01-02T06", "2000-01-02T18"]),
        ("year,month,a\n99,12,1\n00,1,2\n", ["1999-12", "2000-01"]),
        ("SEAS YR a\nNDJ 1950 1\nDJF 1951 2\n", ["1950-12", "1951-01"]),
        ("Year,Quarter,a\n1950,Q4,1\n1951,Q1,2\n", ["1950-10", "1951-01"]),
        ("1950 1 1.0\n1950 2 2.0\n", ["1950-01", "1950-02"]),
        ("name,1990,1991\nAmos,1,2\n", ["1990", "1991"]),
    ],
)
def test_times(read, text, times):
    (found,) = read(text).values()
    np.testing.assert_array_equal(found.time, np.array(times, "datetime64[s]"))
    assert found.values[:2].tolist() == [1, 2]


def test_months_by_days(read):
    rows = [["year", "month", *range(1, 32)], [2001, 1, *range(31)], [2001, 2, *range(31, 59), "", "", ""]]
    found = read("\n".join(",".join(map(str, row)) for row in rows)).value
    np.testing.assert_array_equal(found.time, pd.date_range("2001", periods=59))
    np.testing.assert_array_equal(found, range(59))


def test_workbooks_and_compressed_text(tmp_path):
    LONG.to_excel(tmp_path / "merged.xlsx", startrow=2, startcol=1)
    assert_long(open_table(Source.at(tmp_path / "merged.xlsx")))
    (tmp_path / "a.CSV.gz").write_bytes(gzip.compress(WIDE_TEXT.encode()))
    assert_wide(open_table(Source.at(tmp_path / "a.CSV.gz")))
    assert list(map(is_table, ["merged.xlsx", "a.CSV.gz", "a.nc.gz", "csv"])) == [True, True, False, False]


def test_units(read):
    found = read(under_header(",[degC],mm"))
    assert_wide(found)
    assert (found.heat.units, found.rain.units) == ("degC", "mm")
    assert not read(LONG_FORMS["USGS"]).heat.attrs


def test_a_heading_of_two_lines(read):
    assert list(read(WIDE_TEXT.replace("heat", '"heat\n(K)"'))) == ["heat (K)", "rain"]


@pytest.mark.parametrize("top", ["date,A,A,B,B\n,x,y,x,y", ",A,,B,\ndate,x,y,x,y"])
def test_a_header_of_two_rows(read, top):
    found = read(f"{top}\n2000-01-01,1,2,3,4\n2000-01-02,5,6,7,8\n").isel(time=0)
    assert {name: each.item() for name, each in found.items()} == {"A x": 1, "A y": 2, "B x": 3, "B y": 4}


def test_a_gauge_may_hold_measurements(read):
    assert list(read(WIDE.assign(Gauge=[0, 0.5, 0] * 12).to_csv())) == ["heat", "rain", "Gauge"]


def test_stations_numbers_as_headings(read):
    assert list(read("Flows\n" + WIDE_TEXT.replace("heat,rain", "007,010"))) == STATIONS
    assert (
        list(read(dated(year=range(1950, 1986)).to_csv(index=False).replace("heat,rain", "007,010")))
        == STATIONS
    )


def test_positions_are_coordinates(read):
    placed = LONG.assign(Latitude=[10.5, 20.5] * 36, Longitude=[1, 2] * 36)
    found = read(placed.to_csv())
    assert (found.lat.values.tolist(), found.lon.values.tolist()) == ([10.5, 20.5], [1, 2])
    assert_long(found.drop_vars(["lat", "lon"]))
    assert read(placed.droplevel("station").to_csv()).station.values.tolist() == ["10.5 1", "20.5 2"]
    lone = read(placed[::2].to_csv())
    assert (lone.heat.dims, lone.station.item(), lone.lat.item()) == (("time",), "007", 10.5)


def test_a_stray_word_stops_only_its_own_column(read):
    text = "Title\n\n" + WIDE.to_csv(na_rep="trace")
    np.testing.assert_array_equal(read(text, "Heat ").heat, WIDE.heat)
    for variable in ("rain", None):
        with pytest.raises(ValueError, match="Row 8 has 'trace' under \"rain\""):
            read(text, variable)


def test_options_settle_what_is_open(read):
    found = read("date;a\n01/02/2000;1,234\n01/03/2000;2,345\n", date_order="dmy", decimal=",")
    assert (found.time.dt.month.values.tolist(), found.a.values.tolist()) == ([2, 3], [1.234, 2.345])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG_TEXT + "1999-02-01,010,1,2\n", r'Rows 5 and 74 of .* both hold 1999-02-01 for "010"'),
        (
            WIDE_FORMS["flags"] + "1999-01-01,1,2,P\n",
            "Rows 2 and 38 of .* both hold 1999-01-01. Remove one, or",
        ),
        (WIDE[:12].to_csv(date_format="%d/%m/%Y"), "Say which with date_order="),
        (WIDE_TEXT.replace("1999-02-01", "1999-02-30"), "Row 3 of .* has '1999-02-30', which is no date"),
        (WIDE_TEXT.replace("1999-01-01", "unknown"), "Row 2 of .* has 'unknown', which is no date"),
        (WIDE_FORMS["year and month"].replace("2000,2,", "2000,13,"), "Row 15 of .* has '2000 13'"),
        (WIDE.to_csv(index=False), "no column of dates among heat, rain"),
        (dated(time=range(1, 37)).to_csv(index=False), "no column of dates"),
        (WIDE.to_csv(sep=" "), "Row 6 of .* has 2 cells under 3 names. Between spaces, write NA"),
        (WIDE_TEXT.replace(".", ","), "Row 2 of .* has 5 cells under 3 names"),
        (WIDE[["heat"]].to_csv().replace(".", ","), "Row 2 of .* has 3 cells under 2 names"),
        (WIDE_TEXT.replace("\n2000-01-01,", '\n2000-01-01,"'), "Row 14 of .* leaves a quote open"),
        (WIDE_TEXT.replace("rain", "heat"), '2 columns named "heat"'),
        ("date;a\n2000-01-01;1.234\n2000-01-02;2.345\n", "In row 2, 1.234 may have decimals or thousands"),
        (WIDE.map(lambda value: f"({-value})" if value < 0 else value).to_csv(), r"has '\(.*no number"),
        (WIDE.fillna(0).to_csv(sep=" ") + "2002-01-01 1 2 provisional", "Row 38 of .* has 4 cells"),
        ("", "no row with two numbers"),
    ],
    ids=lambda text: text[:30],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_series_that_would_be_nearly_all_gaps_are_refused(read):
    times = pd.date_range("2000", periods=22_000, freq="min", name="time")
    with pytest.raises(ValueError, match="22,000 times and 11,000 stations in only 22,000 rows"):
        read(pd.DataFrame({"station": np.arange(22_000) // 2, "a": 1.5}, times).to_csv())


AUTUMNS = pd.date_range("2000-10", periods=24, freq="MS")


def by_months(heading, months):
    rows = (
        f"{year}," + ",".join(f"{12 * k + n}.5" for n in range(12)) for k, year in enumerate((2001, 2002))
    )
    return "\n".join([",".join([heading, *months]), *rows])


def water_years(heading):
    return f"{heading},month,value\n" + "".join(
        f"{day.year + (day.month > 9)},{day.month},{k}.5\n" for k, day in enumerate(AUTUMNS)
    )


@pytest.mark.parametrize(
    ("text", "times"),
    [
        (by_months("Water Year", AUTUMNS[:12].strftime("%b")), AUTUMNS),
        (water_years("WY"), AUTUMNS),
        (by_months("YEAR", ["DJ,JF,FM,MA,AM,MJ,JJ,JA,AS,SO,ON,ND"]), AUTUMNS.shift(3)),
        (
            "date,time,value\n2000-10-01,0000,0.5\n2000-10-01,0130,1.5",
            ["2000-10-01 00:00", "2000-10-01 01:30"],
        ),
        ("MESS_DATUM_BEGINN;value\n20001001;0.5\n20001101;1.5", AUTUMNS[:2]),
        ("system:index,value\n2000_10_01,0.5\n2000_11_01,1.5", AUTUMNS[:2]),
        ("ends,begins,value\n2000-11-01,2000-10-01,0.5\n2000-12-01,2000-11-01,1.5", AUTUMNS[:2]),
    ],
)
def test_agencies_ways_with_dates(read, text, times):
    found = read(text).value
    assert list(found.indexes["time"]) == list(pd.to_datetime(times))
    assert list(found) == list(np.arange(len(times)) + 0.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (by_months("Year", AUTUMNS[9:21].strftime("%b")), "spans two calendar years"),
        (by_months("WY", AUTUMNS[9:21].strftime("%b")), "spans two calendar years"),
        (water_years("year"), "spans two calendar years"),
        ("year,season,v\n2000,1,0.5\n2000,2,1.5", "do not tell the months"),
        ("year,v\n2000-01,0.5\n2001-02,1.5", "spans of two years"),
        ("year,week,v\n2000,1,0.5\n2000,2,1.5", '"week" is not read'),
        ("year,month,dekad,v\n2000,1,1,0.5\n2000,1,2,1.5", '"dekad" is not read'),
        ("updated,seen,v\n2020-03-01,2000-01-01,0.5\n2020-03-02,2000-01-02,1.5", "under updated, seen"),
    ],
)
def test_dates_that_would_be_guesses_are_refused(read, text, words):
    with pytest.raises(ValueError, match=words):
        read(text)


def test_columns_of_one_name_are_chosen_by_number(read):
    assert list(read("YR MON A ANOM B ANOM\n2000 1 9 0.5 9 1.5\n2000 2 9 2.5 9 3.5", "ANOM 2").ANOM) == [
        1.5,
        3.5,
    ]


def test_files_of_different_stations_are_not_spliced(tmp_path):
    for year, name in enumerate(["Oslo", "Rome"], 2000):
        (tmp_path / f"{name}.csv").write_text(f"station,date,v\n{name},{year}-01-01,1\n{name},{year}-02-01,2")
    with pytest.raises(ValueError, match=r"Oslo in Oslo\.csv, Rome in Rome\.csv"):
        dc.open(tmp_path / "*.csv")
