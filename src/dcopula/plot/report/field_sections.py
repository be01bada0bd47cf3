"""The sections of the page about a field's statistics."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from dcopula.plot import copula_figures, curves
from dcopula.plot.report.parts import Section, Table, number, picture, place

TITLE = "Field statistics"

_MOST_COPULAS = 6
_COLUMNS = (
    *("spearman", "spearman_se", "gaussian_r", "max_deviation", "xi", "pairs"),
    *("mean_separation", "tied_fraction"),
)
#: By the dimension that a result runs along: its variables, and its curve.
_KINDS = {
    "separation": (("spearman", "pairs"), curves.rank_correlation, "Spearman's ρ against separation."),
    "bin": (("pdf", "variance"), curves.one_point, "The one-point distribution."),
    "fraction": (("genus", "gaussian_genus"), curves.genus, "The genus curve."),
}


def describes(result: xr.Dataset) -> bool:
    return _along(result) is not None


def _along(result: xr.Dataset) -> str | None:
    kinds = (dim for dim, (names, *_) in _KINDS.items() if set(names) <= set(result.data_vars))
    return next((dim for dim in kinds if dim in result.dims), None)


def sections(result: xr.Dataset) -> Iterator[Section]:
    along = str(_along(result))
    names, draw, caption = _KINDS[along]
    first = {dim: 0 for dim in result[names[0]].dims if dim != along}
    notes = [f"This page shows only {place(result, first)}. Draw the rest with dc.plot."] if first else []
    result = result.isel(first)
    curve = [picture(caption, draw, result)] if result.sizes[along] > 1 else []
    yield Section("Summary", [*notes, _table(result), *curve])
    if "copula" not in result:
        return

    count = result.sizes[along]
    rows = np.linspace(0, count - 1, min(count, _MOST_COPULAS)).round().astype(int)
    contours = "Contours of the copula, and of the Gaussian copula with the same ρ."
    ratio = "The copula's density over the Gaussian one's. Red marks an excess of pairs."
    pictures = [
        picture(caption, draw, result.isel(separation=row))
        for row in rows
        for caption, draw in ((contours, copula_figures.copula), (ratio, copula_figures.density_ratio))
    ]
    notes = [f"These are {len(rows)} of the {count:,} separations."] if len(rows) < count else []
    yield Section("Against the Gaussian copula", [*notes, *pictures])


def _table(result: xr.Dataset) -> Table:
    if "separation" not in result.dims:
        scalars = [[name, number(array.values)] for name, array in result.data_vars.items() if not array.ndim]
        return Table(["variable", "value"], scalars)
    offsets = [name for name in result.coords if str(name).startswith("offset_")]
    names = [*offsets, *(name for name in _COLUMNS if name in result)]
    columns = [map(number, result[name].values) for name in ("separation", *names)]
    units = result.separation.attrs.get("units", "1")
    header = ["separation" if units == "1" else f"separation ({units})", *names]
    return Table(header, list(zip(*columns, strict=True)), words=0)
