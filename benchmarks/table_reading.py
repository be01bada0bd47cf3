"""Tables read as series, against pandas parsing the same file and doing nothing more."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Race
from dcopula._engine.sources import Source
from dcopula.io.reading.tables import open_table

DAYS = pd.date_range("1921", "2020-12-31", name="date")
#: How pandas writes each style. It reads them with the same keywords, but for the dates.
STYLES = {
    "ISO dates": ({}, None),
    "dates as 31/12/2000": ({}, "%d/%m/%Y"),
    "semicolons and decimal commas": ({"sep": ";", "decimal": ","}, "%d.%m.%Y"),
}


def values(rows, names):
    drawn = np.random.default_rng(0).normal(10, 5, (len(rows), len(names))).round(2)
    return pd.DataFrame(np.where(drawn < 0, np.nan, drawn), rows, names)


def long(stations):
    labels = [f"{k:05}" for k in range(stations)]
    return values(pd.MultiIndex.from_product([labels, DAYS], names=["station", "date"]), ["heat", "rain"])


def wide(times, columns):
    return values(times, [f"s{k}" for k in range(columns)])


TABLES = {
    "long, 50 stations × 100 years of days": partial(long, 50),
    "wide, 200 stations × 100 years of days": partial(wide, DAYS, 200),
    "wide, 5 stations × 100 years of days": partial(wide, DAYS, 5),
}


def same_values(ours, theirs):
    for name, series in ours.items():
        np.testing.assert_array_equal(series.values.T.ravel(), theirs[name])


def reading(folder, make, style):
    frame, path, (options, date_format) = make(), folder / "table.csv", STYLES[style]
    frame.to_csv(path, date_format=date_format, **options)
    theirs = {"`read_csv`": partial(pd.read_csv, path, **options)}
    return frame.size, partial(open_table, Source.at(path)), theirs, same_values, 0.5


def races(wanted):
    for table, make in TABLES.items():
        for style in STYLES:
            names = ("open a table", "NumPy", f"{table}, {style}")
            if wanted(*names):
                with tempfile.TemporaryDirectory() as folder:
                    yield Race(*names, *reading(Path(folder), make, style))
