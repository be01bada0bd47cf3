"""Maps of a variable that has one value per cell."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator

from dcopula._labels.arguments import listing
from dcopula._labels.places import places_of
from dcopula.plot import style
from dcopula.plot.coastlines import draw_coastlines
from dcopula.plot.drawable import Labelled, Result, checked, just_along, require_values

_MOST_CELLS = 2_000_000
_NAMES = {"spearman": "Spearman's ρ", "kendall": "Kendall's τ", "theta": "copula parameter θ"}
_SIGNED = ("spearman", "kendall")
_CLASSES = (style.GREY, style.BLUE, style.SKY, style.ORANGE, style.GREEN, style.PURPLE, style.YELLOW, "black")


def map(
    result: Result | xr.DataArray,
    variable: str = "spearman",
    *,
    coastlines: bool = True,
    ax: Axes | None = None,
    **colours: Any,
) -> Axes:
    """Map one variable. Signed values are centred on 0, and missing cells are grey.

    Stations become points. Of a grid with over two million cells, every n-th row and column is drawn.

    Parameters
    ----------
    result
        As `sweep`, `fit`, `significance` or `compound` gives it, or a single variable.
    variable
        Such as "spearman", "theta", "family", "status", "n_low" or "n_high".
    coastlines
        Whether to draw them, if the extra ``dcopula[maps]`` is installed.
    ax
        By default, those of a new figure.
    **colours
        For matplotlib: `cmap`, `vmin`, `vmax` or `norm`.

    Examples
    --------
    >>> dc.plot.map(dc.sweep(x, y), "theta").get_xlabel()
    'longitude'
    """
    array = result if isinstance(result, xr.DataArray) else checked(result, [variable], "sweep")[variable]
    if not (dims := map_dims(array)):
        raise ValueError("A map needs several cells, but the result has one. Use rank_scatter for a cell.")
    array = just_along(array, dims, str(array.name or "the variable"), "one map")
    array = thinned(array, dims, _MOST_CELLS).compute().astype(float)
    classes = _classes(array)
    if classes:
        codes = np.full(array.shape, np.nan)
        for place, code in enumerate(classes):
            codes[array.values == code] = place
        array = array.copy(data=codes)
    array = array.where(np.isfinite(array))
    require_values(array, str(array.name or "the variable"), "The result's status says why.")

    ax = style.axes(ax, (8.0, 4.0))
    scale = _class_scale(classes) if classes else _scale(array)
    scale = {"cmap": scale["cmap"]} if "norm" in colours else scale
    lat, lon = _position(array)
    if lat is None or lon is None:
        drawn = _on_plain_axes(ax, array, scale | colours)
    else:
        drawn = _on_the_earth(ax, array, lat, lon, scale | colours)
        if coastlines:
            draw_coastlines(ax)
    ax.set_facecolor(style.MISSING if array.ndim == 2 else "white")
    bar = style.colorbar(ax, drawn, _NAMES.get(str(array.name)) or style.label(array))
    if classes:
        bar.set_ticks(range(len(classes)), labels=[style.plain(name) for name in classes.values()])
    return ax


def thinned(given: Labelled, dims: list[Hashable], most: int) -> Labelled:
    """Every n-th row and column, which leaves about `most` cells at most."""
    stride = math.ceil((math.prod(given.sizes[dim] for dim in dims) / most) ** (1 / len(dims)))
    return given.isel(dict.fromkeys(dims, slice(None, None, stride)))


def map_dims(array: xr.DataArray) -> list[Hashable]:
    """Those that latitude and longitude span, or else the last two that are not of seasons."""
    lat, lon = _position(array)
    if lat is not None and lon is not None:
        return list(dict.fromkeys([*lat.dims, *lon.dims]))
    return [dim for dim in array.dims if dim not in ("season", "month") and array.sizes[dim] > 1][-2:]


def _position(array: xr.DataArray) -> tuple[xr.DataArray | None, xr.DataArray | None]:
    found = [xr.DataArray(place) for place in places_of(array)]
    return (found[0], found[1]) if found else (None, None)


def _classes(array: xr.DataArray) -> dict[int, str]:
    """The meaning of each code, for a variable with CF flags. No family counts as missing."""
    meanings = str(array.attrs.get("flag_meanings", "")).split()
    pairs = zip(np.ravel(array.attrs.get("flag_values", [])), meanings, strict=False)
    return {int(code): name.replace("_", " ") for code, name in pairs if name != "none"}


def _class_scale(classes: dict[int, str]) -> dict[str, Any]:
    of_flags = list(classes.values()) == ["low", "ordinary", "high"]
    colours = (style.VERMILION, "white", style.BLUE) if of_flags else _CLASSES
    cmap = ListedColormap([colours[k % len(colours)] for k in range(len(classes))])
    return {"cmap": cmap, "vmin": -0.5, "vmax": len(classes) - 0.5}


def _scale(array: xr.DataArray) -> dict[str, Any]:
    if array.name in _SIGNED or array.min() < 0:
        limit = float(abs(array).max()) or 1.0
        return {"cmap": style.SIGNED, "vmin": -limit, "vmax": limit}
    return {"cmap": style.UNSIGNED, "vmin": 0.0, "vmax": float(array.max()) or 1.0}


def _on_the_earth(
    ax: Axes, array: xr.DataArray, lat: xr.DataArray, lon: xr.DataArray, scale: dict[str, Any]
) -> ScalarMappable:
    north, east = (each.variable.set_dims(array.sizes).transpose(*array.dims).values for each in (lat, lon))
    drawn: ScalarMappable
    if array.ndim == 2 and lat.ndim == lon.ndim == 1 and min(array.shape) > 1:
        along = _in_one_piece(lon.values)
        rows, columns = np.argsort(lat.values), np.argsort(along)
        values = array.transpose(*lat.dims, *lon.dims).values[np.ix_(rows, columns)]
        drawn = ax.pcolormesh(along[columns], lat.values[rows], values, rasterized=True, **scale)
    elif array.ndim == 2 and min(array.shape) > 1 and _is_smooth(east := _in_one_piece(east), north):
        drawn = ax.pcolormesh(_corners(east), _corners(north), array.values, rasterized=True, **scale)
    else:
        size, edge = (60, 0.5) if array.size < 500 else (max(1, 30_000 / array.size), 0)
        drawn = ax.scatter(east, north, size, array.values, edgecolors="black", linewidths=edge, **scale)
        ax.margins(0.15 if array.size < 500 else 0.01)
    south_limit, north_limit = np.clip(ax.get_ylim(), -90, 90)
    ax.set(xlabel="longitude", ylabel="latitude", xlim=ax.get_xlim(), ylim=(south_limit, north_limit))
    if array.ndim == 2:
        ax.set_aspect(1 / max(0.3, math.cos(math.radians((south_limit + north_limit) / 2))))
    for axis, sides in ((ax.xaxis, "WE"), (ax.yaxis, "SN")):
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 3, 6, 10]))
        axis.set_major_formatter(FuncFormatter(lambda degrees, _, sides=sides: _compass(degrees, sides)))
    return drawn


def _in_one_piece(lon: np.ndarray) -> np.ndarray:
    """Longitudes without the jump of a region that straddles their seam."""
    known = np.unique(lon[np.isfinite(lon)])
    if len(known) < 2 or (gaps := np.diff(known)).max() < 1.5 * max(360 - np.ptp(known), np.median(gaps)):
        return lon
    return np.where(lon > known[gaps.argmax()], lon - 360, lon)


def _is_smooth(east: np.ndarray, north: np.ndarray) -> bool:
    """Not so for a grid around a pole, whose cells would be smeared across the map."""
    steps = max(np.abs(np.diff(east, axis=axis)).max() for axis in (0, 1))
    return bool(np.isfinite(east + north).all() and steps < 90)


def _corners(centres: np.ndarray) -> np.ndarray:
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (padded[1:, 1:] + padded[1:, :-1] + padded[:-1, 1:] + padded[:-1, :-1]) / 4


def _compass(degrees: float, sides: str) -> str:
    degrees = (degrees + 180) % 360 - 180
    return f"{abs(degrees):g}°{sides[int(degrees > 0)] if degrees % 180 else ''}"


def _on_plain_axes(ax: Axes, array: xr.DataArray, scale: dict[str, Any]) -> ScalarMappable:
    """For cells with no place on the Earth. Those along one dimension make a strip."""
    if array.ndim > 2:
        raise ValueError(f"A map has two dimensions, not {listing(array.dims)}. Select one value.")
    array = array.sortby([dim for dim in array.dims if array[dim].dtype.kind in "iuf"])
    edges = []
    for axis, dim in zip((ax.xaxis, ax.yaxis), array.dims[::-1], strict=False):
        numeric = array[dim].dtype.kind in "iuf"
        centres = array[dim].values.astype(float) if numeric else np.arange(array.sizes[dim])
        padded = np.pad(centres, 1, "reflect", reflect_type="odd")
        edges.append((padded[1:] + padded[:-1]) / 2)
        axis.set_label_text(style.label(array[dim]))
        if not numeric and len(centres) <= 20:
            axis.set_ticks(centres, [style.plain(name) for name in array[dim].values])
    if array.ndim == 1:
        edges.append(np.array([0.0, 1.0]))
        ax.set_yticks([])
    return ax.pcolormesh(*edges, np.atleast_2d(array.values), rasterized=True, **scale)
