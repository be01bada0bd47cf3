"""What the figures of one cell share."""

import calendar
from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula._labels.arguments import Series, listing
from dcopula._labels.calendars import Dim, Timeline, date_dims
from dcopula._labels.matching import match
from dcopula.plot import style
from dcopula.plot.drawable import Labelled, NothingToDraw, classes_of, just_along, require_values
from dcopula.series.model.month_lists import Months, month_numbers

ANOTHER = "Choose another cell."


def one_cell(x: Series, y: Series, dim: Dim) -> tuple[xr.DataArray, xr.DataArray, list[Hashable]]:
    first, second, dims, _ = match(x, y, dim)
    found = []
    for name, array in (("x", first), ("y", second)):
        array = just_along(array, dims, name, "one cell").transpose(*dims).compute()
        found.append(array.where(np.isfinite(array)).assign_attrs(array.attrs))
        require_values(found[-1], f"the cell's {name}", ANOTHER)
    return found[0], found[1], list(dims)


def require_fit(model: xr.Dataset) -> None:
    if (model.family < 0).any():
        status = classes_of(model.status).get(int(model.status.max())) if "status" in model else None
        raise NothingToDraw(f"The cell has no fit{f': its status is {status}' if status else ''}. {ANOTHER}")


def months_of(given: xr.DataArray | xr.Dataset, name: str) -> xr.DataArray:
    """The month of each step, from 1."""
    if len(dated := date_dims(given)) != 1:
        raise ValueError(f"To tell its months apart, {name} needs one dimension of dates.")
    return xr.DataArray(Timeline(given[dated[0]]).month % 12 + 1, dims=dated)


def in_months(given: Labelled, months: Months, name: str) -> Labelled:
    if months is None:
        return given
    wanted = month_numbers("months", months)
    if not (chosen := months_of(given, name).isin(wanted)).any():
        raise ValueError(f"{name} has no step in the months {listing(wanted)}.")
    return given.isel({chosen.dims[0]: chosen.values})


def month_names(months: Sequence[int] | np.ndarray) -> list[str]:
    return [calendar.month_abbr[month] for month in months]


def draw_points(ax: Axes, x: np.ndarray, y: np.ndarray, label: str | None = None) -> None:
    many = len(x) > 3000
    size, alpha = (2, 0.3) if many else (9, 0.6)
    ax.scatter(x, y, size, style.GREY, alpha=alpha, lw=0, rasterized=many, label=label)


def mark(ax: Axes, x: np.ndarray, y: np.ndarray, flag: np.ndarray) -> None:
    for sign, (name, colour, marker) in style.FLAGS.items():
        if (chosen := flag == sign).any():
            size = 8 if chosen.sum() > 200 else 26
            ax.scatter(x[chosen], y[chosen], size, colour, marker=marker, lw=0, zorder=3, label=name)
