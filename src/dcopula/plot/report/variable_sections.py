"""The sections of the page about any other result. A variable's dimensions decide how it is shown."""

import itertools
import math
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import ConciseDateFormatter

from dcopula._labels.calendars import date_dims
from dcopula._labels.places import places_of
from dcopula.io.writing.layout import VERSION_ATTRIBUTE
from dcopula.plot import change_figure, style
from dcopula.plot.averaging import mean_over_cells
from dcopula.plot.drawable import cell_dims, classes_of, require_values
from dcopula.plot.maps.colouring import PERIODS
from dcopula.plot.maps.layouts import thinned
from dcopula.plot.report.cell_parts import MOST_CELLS, map_picture, maps_along, statuses
from dcopula.plot.report.parts import Picture, Section, Table, number, picture, place

#: Up to so many values of a variable are listed rather than summarised.
_FEW_VALUES = 40
#: Variables that serve other functions, and tell a reader little.
_NOT_DRAWN = ("status", "u_width", "v_width", "u_excess", "v_excess", "u_used", "v_used", "years_observed")
#: Their mean over the steps is the same in every cell, so the last step is mapped instead.
_CENTRED = ("u", "v", "anomaly", "rank", "uniform", "normal_score", "joint_index")


class _Roles(NamedTuple):
    """What each dimension of a variable is."""

    steps: list[Hashable]
    cells: list[Hashable]
    others: list[Hashable]

    @classmethod
    def of(cls, array: xr.DataArray, result: xr.Dataset) -> "_Roles":
        named = {*str((result.attrs | array.attrs).get("dim", "")).split(), "draw", *date_dims(array)}
        steps = [dim for dim in array.dims if dim in named]
        cells = [dim for dim in cell_dims(array) if dim not in steps][-2:]
        return cls(steps, cells, [dim for dim in array.dims if dim not in (*steps, *cells)])


def describes(result: xr.Dataset) -> bool:
    return VERSION_ATTRIBUTE in result.attrs


def sections(result: xr.Dataset) -> Iterator[Section]:
    if "flag" in result and result.flag.dtype == np.int8:  # as it is stored, with a code for missing
        known = result.flag.where(result.flag != np.iinfo(np.int8).min)
        result = result.assign(flag=known.assign_attrs(result.flag.attrs))
    if "status" in result and classes_of(result.status):
        yield Section("Cells by status", statuses(result))
    ends = {f"{name}_{end}" for name in result.data_vars for end in ("low", "high")}
    names = [
        str(name) for name, array in result.data_vars.items() if array.dtype.kind in "fiub" and array.size
    ]
    # In the order in which they were computed, which the title keeps, and a store does not.
    order = str(result.attrs.get("title", "")).removeprefix("dcopula: ").split(", ")
    names.sort(key=lambda name: order.index(name) if name in order else len(order))
    main = [name for name in names if name not in (*ends, "status")]
    if few := [name for name in main if result[name].size <= _FEW_VALUES]:
        yield Section("Values", list(_values(result, few)))
    if many := [name for name in names if result[name].size > _FEW_VALUES and name != "status"]:
        yield Section("Summary", list(_summary(result, many)))
    drawn = [name for name in main if name not in _NOT_DRAWN]
    figures = []
    if {"first", "second", "contribution"} <= set(drawn):
        figures = list(_comparison(result))
        drawn = [name for name in drawn if name not in ("first", "second")]
    if figures := [*figures, *(part for name in drawn for part in _figures(result, name))]:
        yield Section("Figures", figures)


def _values(result: xr.Dataset, names: list[str]) -> Iterator[Table | str]:
    """A table for the variables of each shape, with a row for each place."""
    for dims in dict.fromkeys(result[name].dims for name in names):
        columns = {
            style.with_units(name, result[name]): _with_intervals(result, name)
            for name in names
            if result[name].dims == dims
        }
        if not dims:
            yield Table(["variable", "value"], [[name, *column] for name, column in columns.items()])
            continue
        places = itertools.product(*(map(style.in_words, result[dim].values) for dim in dims))
        rows = [[*labels, *values] for labels, *values in zip(places, *columns.values(), strict=True)]
        yield Table([*dims, *columns], rows, words=len(dims))
    if "interval" in result.attrs:
        yield f"The {100 * result.attrs['interval']:g}% intervals are in brackets."


def _with_intervals(result: xr.Dataset, name: str) -> list[str]:
    names = [name, f"{name}_low", f"{name}_high"]
    if not set(names) <= set(result.data_vars):
        return _in_words(result[name])
    columns = (_in_words(result[each]) for each in names)
    return [f"{value} ({low} to {high})" for value, low, high in zip(*columns, strict=True)]


def _in_words(array: xr.DataArray) -> list[str]:
    classes = classes_of(array)
    return [classes.get(value) or number(value) for value in array.values.flat]


def _summary(result: xr.Dataset, names: list[str]) -> Iterator[Table | str]:
    """All in one pass over the store."""
    lazy = {}
    for name in names:
        array = result[name].reset_coords(drop=True).astype(float)
        finite = array.where(np.isfinite(array))
        # Infinite ends where a chunk has no value, as NaN there would raise a warning.
        least, most = finite.fillna(np.inf).min(), finite.fillna(-np.inf).max()
        totals = [finite.count(), np.isinf(array).sum(), least, finite.sum(), most]
        lazy[name] = xr.concat(totals, "total")
    rows = []
    for key, found in xr.Dataset(lazy).compute().items():
        name, (count, infinite, least, total, most) = str(key), found.values
        ends = [number(end) if count else "" for end in (least, most)]
        # A few periods of 10¹³ years would be all that their mean shows.
        mean = number(total / count) if count and not name.startswith(PERIODS) else ""
        counts = map(number, [int(result[name].size - count - infinite), int(infinite)])
        rows.append([style.with_units(name, result[name]), ends[0], mean, ends[1], *counts])
    yield Table(["variable", "least", "mean", "greatest", "missing", "infinite"], rows)
    yield "These are of the finite values, and each cell counts alike. Yes counts as 1, and no as 0."


def _comparison(result: xr.Dataset) -> Iterator[Picture | str]:
    """The causes, and the two probabilities on one scale."""
    first = dict.fromkeys(_Roles.of(result["first"], result).others, 0)
    caption = ", ".join(filter(None, ["The change in probability, by its causes", place(result, first)]))
    yield picture(f"{caption}.", change_figure.compare, result.isel(first))
    if places_of(result["first"]):
        both = result[["first", "second"]].isel(first).to_dataarray("model", "probability")
        yield from maps_along(
            ", ".join(filter(None, ["The probability", place(result, first)])), both, "model"
        )


def _figures(result: xr.Dataset, name: str) -> Iterator[Picture | str]:
    array = result[name]
    steps, cells, others = _Roles.of(array, result)
    caption = f"{name}: {array.attrs['long_name']}" if "long_name" in array.attrs else name
    # A map of one class says nothing that the tables do not.
    if classes_of(array) and array.min() == array.max():
        return
    array = array.assign_attrs(long_name=name)  # the caption has the meaning, which an axis has no room for
    has_map = math.prod(array.sizes[dim] for dim in cells) > 1
    # A figure has room for one further dimension beside cells or steps, and for two by themselves.
    others = [dim for dim in others if array.sizes[dim] > 1]
    kept = others[-1:] if has_map or steps else others[-2:]
    first = {dim: 0 for dim in array.dims if dim not in (*steps, *cells, *kept)}
    caption += f", {place(array, first)}" if any(array.sizes[dim] > 1 for dim in first) else ""
    array = array.isel(first) if has_map else array.isel(first).squeeze(cells)
    if has_map:
        yield from _maps(result, array, caption, steps, cells, kept)
    if "draw" in steps:
        yield picture(f"{caption}{', all cells together' * has_map}.", _histogram, array)
    elif steps:
        mean = (mean_over_cells(array) if has_map else array).mean(steps[:-1], keep_attrs=True)
        caption += ", mean over the cells" * has_map
        yield picture(f"{caption}.", _curves, mean.assign_attrs(array.attrs), steps[-1], size=(5.6, 3.0))
    elif not has_map and len(kept) == 2:
        yield map_picture(f"{caption}.", array)
    elif not has_map and kept and array[kept[0]].dtype.kind in "iuf":
        yield picture(f"{caption}.", _curves, array, kept[0], size=(5.6, 3.0))


def _maps(
    result: xr.Dataset,
    array: xr.DataArray,
    caption: str,
    steps: list[Hashable],
    cells: list[Hashable],
    kept: list[Hashable],
) -> Iterator[Picture | str]:
    if steps and array.name in _CENTRED:
        last = {dim: array.sizes[dim] - 1 for dim in steps}
        array, caption = array.isel(last), f"{caption}, {place(array, last)}"
    elif steps:
        attrs = {key: value for key, value in array.attrs.items() if not key.startswith("flag_")}
        array = thinned(array, cells, MOST_CELLS).mean(steps).assign_attrs(attrs)
        caption += f", mean over {steps[-1]}"
    if kept:
        yield from maps_along(caption, array, kept[0])
    elif array.name == "spearman" and "significant" in result and result.significant.dims == array.dims:
        yield map_picture(f"{caption}. Dots mark the significant cells.", array, stipple=result.significant)
    else:
        yield map_picture(f"{caption}.", array)


def _curves(array: xr.DataArray, along: Hashable, ax: Axes) -> None:
    """With a curve for each value of any other dimension."""
    require_values(array := array.compute(), str(array.name))
    at, name = style.time_axis(array, along)
    other = next((dim for dim in array.dims if dim != along), None)
    curves = [array] if other is None else [array.isel({other: k}) for k in range(array.sizes[other])]
    is_sparse = array.sizes[along] <= _FEW_VALUES or bool(array.isnull().mean() > 0.5)
    for curve, colour in zip(curves, style.CURVES, strict=False):
        label = None if other is None else style.plain(style.selection(curve, [other]))
        values = curve.values.astype(float)
        points = style.broken_at_gaps(at, values) if along in date_dims(array) else (at, values)
        ax.plot(*points, ".-" if is_sparse else "-", color=colour, lw=0.9, label=label)
    ax.set(xlabel=name, ylabel=style.label(array))
    if at.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    if array.name in PERIODS and np.isfinite(array).any():
        ax.set_yscale("log")
    if other is not None:
        style.legend_above(ax, 3)


def _histogram(array: xr.DataArray, ax: Axes) -> None:
    values = thinned(array, list(array.dims), MOST_CELLS).compute()
    require_values(values, str(array.name))
    ax.stairs(*np.histogram(values.values[np.isfinite(values.values)], 40, density=True), fill=True)
    ax.set(xlabel=style.label(array), ylabel="probability density")
