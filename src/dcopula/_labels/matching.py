"""Matches inputs in time and space."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

import numpy as np
import xarray as xr

from dcopula._labels.arguments import Series, listing
from dcopula._labels.calendars import Dim, Timeline, date_dims, find_dims
from dcopula._labels.date_forms import holds_dates, with_dates
from dcopula._labels.grid_matching import on_grid_of, take
from dcopula._labels.results import inherited_coords
from dcopula._labels.series_arguments import as_series
from dcopula._labels.time_matching import match_times


class Matched(NamedTuple):
    x: xr.DataArray
    y: xr.DataArray
    dims: list[Hashable]  # that the series run along
    record: dict[str, object]


def align(x: Series, y: Series, dim: Dim = "time") -> tuple[xr.DataArray, xr.DataArray]:
    """Put two inputs on the same steps and the same grid, or say how they differ.

    Steps match by calendar period, so a month stamped on the 1st is the month stamped on the 15th. Grids
    match to float32 precision, under any usual names, in any order and in either longitude convention. A
    dimension that only one input has is kept. Every function of two inputs does this itself.

    Parameters
    ----------
    x, y
        The inputs.
    dim
        The dimension that the series run along. Inputs without dates need not have it.

    Returns
    -------
    x, y
        Both with x's coordinates. Their attributes `common_span`, `x_steps_dropped` and `y_steps_dropped`
        record what was matched.

    Examples
    --------
    >>> a, b = dc.align(x, y.isel(time=slice(12, None), lat=slice(None, None, -1)))
    >>> b.attrs["common_span"], b.attrs["x_steps_dropped"]
    ('1992-01 to 2020-12', 12)
    """
    x, y = as_series("x", x, dim), as_series("y", y, dim)
    if dim == "time" and not (date_dims(x) or date_dims(y)):
        return x, on_grid_of(x, y, ("x", "y"))
    x, y, _, record = match(x, y, dim)
    return x.assign_attrs(record), y.assign_attrs(record)


def match(x: Series, y: Series, dim: Dim, step: float | None = None) -> Matched:
    """Both inputs on the steps and the grid that they share. `step` is their frequency in days, if known."""
    (x, y), dims, record = match_all([x, y], dim, step)
    return Matched(x, y, dims, record)


def match_all(
    arrays: Sequence[Series], dim: Dim, step: float | None = None
) -> tuple[list[xr.DataArray], list[Hashable], dict[str, object]]:
    """As `match`, for any number of inputs: all of them matched, the series' dimensions, and the record."""
    names = input_names(len(arrays))
    x, *others = (as_series(name, array, dim) for name, array in zip(names, arrays, strict=True))
    dims = find_dims("x", x, dim)
    dated = _dated(x, dims)
    inputs = {"x": x}
    for name, y in zip(names[1:], others, strict=True):
        with _called_y(name):
            y = _along(y, dims, dated)
            # An input without dates is paired with x's steps as they come, and so takes x's dates.
            inputs[name] = y if dated is None or holds_dates(y, dated) else on_grid_of(x, y, ("x", "y"))
    record: dict[str, object] = {}
    if dated is not None and others:
        inputs, record = _on_common_steps(inputs, dated, step)

    matched = [inputs["x"]]
    for name in names[1:]:
        with _called_y(name):
            matched.append(on_grid_of(grid_of(matched), inputs[name], ("x", "y"), skip=dated))
    return matched, dims, record


@contextmanager
def naming_inputs(names: Sequence[str]) -> Iterator[None]:
    """Say in errors of matching which of a user's variables the inputs are."""
    try:
        yield
    except ValueError as error:
        own = input_names(len(names))
        if list(names) == own or not {*own} & {*re.findall(r"\w+", str(error))}:
            raise
        raise ValueError(f"{error} The inputs {listing(own)} are {listing(names)}.") from None


def input_names(count: int) -> list[str]:
    """What errors and records call so many inputs."""
    return ["x", "y", *(f"input{place}" for place in range(3, count + 1))][:count]


def _dated(x: xr.DataArray, dims: list[Hashable]) -> Hashable | None:
    return next(iter(date_dims(x, dims)), None)


def _along(y: xr.DataArray, dims: list[Hashable], dated: Hashable | None) -> xr.DataArray:
    """`y`, which must run along the series too, with x's name for the dates."""
    if dated is not None and dated not in y.dims:
        own = find_dims("y", y, "time")[0]
        y = with_dates(y, own).drop_vars([dated], errors="ignore").rename({own: dated})
    elif dated is not None:
        y = with_dates(y, dated)
    # An ensemble may be pooled against a single series.
    find_dims("y", y, dims if dated is None else dated)
    return y


def _on_common_steps(
    inputs: dict[str, xr.DataArray], dated: Hashable, step: float | None
) -> tuple[dict[str, xr.DataArray], dict[str, object]]:
    """The inputs on the steps that all of them have, and a record of that."""
    x, pairings = inputs["x"], {}
    for name in list(inputs)[1:]:
        with _called_y(name):
            pairings[name] = match_times(x, inputs[name], dated, step)
    if len(pairings) == 1:  # which is common enough to spare it the rest
        ((ours, theirs, record),) = pairings.values()
        return {"x": take(x, {dated: ours}), "y": take(inputs["y"], {dated: theirs})}, record
    common = reduce(np.intersect1d, (ours for ours, *_ in pairings.values()))
    timeline = Timeline(x[dated])
    if not len(common):
        spans = "; ".join(f"{timeline.span(ours)} with {name}" for name, (ours, *_) in pairings.items())
        raise ValueError(f"No step is common to all inputs: x shares {spans}.")
    steps = {"x": common} | {
        name: theirs[np.isin(ours, common)] for name, (ours, theirs, _) in pairings.items()
    }
    record = {"common_span": timeline.span(common)}
    record |= {f"{name}_steps_dropped": array.sizes[dated] - len(common) for name, array in inputs.items()}
    return {name: take(array, {dated: steps[name]}) for name, array in inputs.items()}, record


def grid_of(matched: list[xr.DataArray]) -> xr.DataArray:
    """An array with every dimension and coordinate of some that match, which takes no memory."""
    if len(matched) == 1:
        return matched[0]
    sizes = {dim: size for array in matched for dim, size in array.sizes.items()}
    return xr.DataArray(np.broadcast_to(0, list(sizes.values())), inherited_coords(matched, sizes), [*sizes])


@contextmanager
def _called_y(name: str) -> Iterator[None]:
    """Errors of matching speak of x and y, so say which input y is."""
    try:
        yield
    except ValueError as error:
        if name == "y":
            raise
        raise ValueError(f"{error} Here y is {name}, and x stands for the inputs before it.") from None
