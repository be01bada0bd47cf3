"""`map`: chooses the variable, lays out the panels, and has each drawn."""

from collections.abc import Hashable
from typing import Any, overload

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from xarray.plot import FacetGrid

from dcopula._labels.arguments import listing
from dcopula.plot import style
from dcopula.plot.drawable import Result, checked, just_along, require_values
from dcopula.plot.maps import colouring, geography
from dcopula.plot.maps.cells import draw_cells, draw_stipple, name_stations
from dcopula.plot.maps.layouts import layout_of, map_dims, thinned

_MOST_CELLS = 2_000_000
_MOST_PANELS = 60
#: What each kind of result is mapped by, unless a variable is named.
_USUAL = ("spearman", "tau", "return_period", "return_years", "probability", "ratio", "p_value")
#: The stipple travels with the variable as this coordinate, so that it is selected and sorted alike.
_STIPPLE = "stippled cells"


@overload
def map(
    result: Result | xr.DataArray,
    variable: str | None = None,
    *,
    col: None = None,
    row: None = None,
    **keywords: Any,
) -> Axes: ...
@overload
def map(result: Result | xr.DataArray, variable: str | None = None, **keywords: Any) -> Any: ...
def map(
    result: Result | xr.DataArray,
    variable: str | None = None,
    *,
    projection: Any = None,
    stipple: str | xr.DataArray | None = None,
    col: Hashable = None,
    row: Hashable = None,
    col_wrap: int | None = None,
    names: bool | str = True,
    coastlines: bool = True,
    ax: Axes | None = None,
    figsize: tuple[float, float] | None = None,
    add_colorbar: bool = True,
    cbar_kwargs: dict[str, Any] | None = None,
    **keywords: Any,
) -> "Axes | FacetGrid":
    """Map one variable, on plain latitude and longitude or on any of Cartopy's projections.

    Signed values are centred on 0. Return periods have logarithmic colours, and so have `lmf` and `ratio`,
    which are centred on 1. Missing cells are grey, and stations are points. Of a grid with over two million
    cells, every n-th row and column is drawn.

    Parameters
    ----------
    result
        Any result with a value for each cell, or a single variable.
    variable
        Such as "tau", "family", "n_low" or "return_period". By default the result's main one. "theta" gives
        τ where the cells differ in family or rotation, as θ then has neither one scale nor a sign.
    projection
        One of Cartopy's, such as ``cartopy.crs.Robinson()``, for the new figure.
    stipple
        Dots the cells in which this is true: a variable of the result, such as "significant", or an array.
    col, row, col_wrap
        Dimensions with a panel for each of their values, all on one colour scale; and the panels in a row.
    names
        Whether up to 30 stations have their names beside them, or the coordinate that holds the names.
    coastlines
        Whether to draw them, if Cartopy has them on disk.
    ax
        Plain axes or Cartopy's. By default, those of a new figure.
    figsize, add_colorbar, cbar_kwargs, **keywords
        As for xarray's ``plot.pcolormesh``: `cmap`, `vmin`, `vmax`, `norm`, `levels`, `colors`, `robust`,
        `center`, `extend`, `cbar_ax`, `subplot_kws`, `xlim` and `ylim`. The rest go to matplotlib.

    Returns
    -------
    matplotlib.axes.Axes or xarray.plot.FacetGrid
        The latter with `col` or `row`.

    Examples
    --------
    >>> dc.plot.map(dc.sweep(x, y), "tau").get_xlabel()
    'longitude'
    >>> ax = dc.plot.map(dc.significance(x, y), stipple="significant", levels=7)
    >>> dc.plot.map(dc.fit(dc.pseudo_observations(x, y), per="season"), "tau", col="season").axs.shape
    (1, 4)
    """
    panel_dims = [dim for dim in (row, col) if dim is not None]
    subplot = keywords.pop("subplot_kws", {}) | ({"projection": projection} if projection is not None else {})
    if ax is not None and (panel_dims or subplot or figsize):
        raise ValueError("projection, col, row and figsize are for a new figure. Give them or ax, not both.")
    geography.require_projection(subplot.get("projection"))
    array = _drawable(_chosen(result, variable, stipple), panel_dims)
    scale = colouring.scale_of(array, {k: keywords.pop(k) for k in colouring.KEYWORDS if k in keywords})
    limits = {name: keywords.pop(name) for name in ("xlim", "ylim") if name in keywords}
    bar = ({"cax": keywords.pop("cbar_ax")} if "cbar_ax" in keywords else {}) | (cbar_kwargs or {})
    transform = keywords.pop("transform", None)

    grid = _grid(array, row, col, col_wrap, figsize, subplot) if panel_dims else None
    panels = _panels(grid) if grid else [(style.axes(ax, figsize or (8.0, 4.0), **subplot), array)]
    for axes, panel in panels:
        layout = layout_of(panel, geography.is_projected(axes))
        placing = geography.placing(axes, layout, transform)
        drawn = draw_cells(axes, layout, scale, placing | keywords)
        geography.frame(axes, layout, coastlines)
        if _STIPPLE in panel.coords:
            draw_stipple(axes, layout, _STIPPLE, placing)
        if names:
            name_stations(axes, layout, names, placing)
        axes.set(**limits)
        if grid and not geography.is_projected(axes):
            axes.label_outer()
    if add_colorbar:
        scale.add_bar(drawn, [axes for axes, _ in panels], bar)
    return grid or panels[0][0]


def theta_compares(model: xr.Dataset) -> bool:
    """Whether θ means the same in all cells, and has the sign of their dependence."""
    if not {"family", "rotation"} <= set(model.data_vars):
        return True
    fitted = model[["family", "rotation"]].where(model.family >= 0)
    least, most = fitted.min().compute(), fitted.max().compute()
    return not (most.family > least.family or most.rotation > 0)


def _chosen(
    result: Result | xr.DataArray, variable: str | None, stipple: str | xr.DataArray | None
) -> xr.DataArray:
    """The variable, with any stipple as a coordinate."""
    if isinstance(result, xr.DataArray):
        if isinstance(stipple, str):
            raise TypeError(f"stipple names {stipple!r}, but the result is one variable. Give that array.")
        return _with_stipple(result, stipple)
    source = "sweep, train or probability"
    result = checked(result, [], source) if not isinstance(result, xr.Dataset) else result
    variable = variable or next((name for name in _USUAL if name in result), _USUAL[0])
    checked(result, [variable, *([stipple] if isinstance(stipple, str) else [])], source)
    if variable == "theta" and not theta_compares(result):
        variable = next((name for name in ("tau", "kendall") if name in result), variable)
    return _with_stipple(result[variable], result[stipple] if isinstance(stipple, str) else stipple)


def _with_stipple(array: xr.DataArray, stipple: xr.DataArray | None) -> xr.DataArray:
    if stipple is None:
        return array
    if not isinstance(stipple, xr.DataArray):
        raise TypeError(f"stipple must be a variable's name or a DataArray, not {type(stipple).__name__}.")
    stipple = just_along(stipple, array.dims, "stipple", "the variable's cells").compute()
    if not (stipple.isin([0, 1]) | stipple.isnull()).all():
        raise ValueError("stipple must be true or false in each cell, as result.p_value < 0.05 is.")
    try:
        xr.align(array, stipple, join="exact", copy=False)
    except ValueError:
        raise ValueError("stipple has other cells than the variable. Select the same in both.") from None
    return array.assign_coords({_STIPPLE: (stipple == 1).variable})


def _drawable(array: xr.DataArray, panel_dims: list[Hashable]) -> xr.DataArray:
    """Computed, and with no dimensions but those of the map and of the panels."""
    name = str(array.name or "the variable")
    if lacking := [dim for dim in panel_dims if dim not in array.dims]:
        raise ValueError(f"col and row must be among {name}'s {listing(array.dims)}, not {lacking[0]!r}.")
    if (count := np.prod([array.sizes[dim] for dim in panel_dims])) > _MOST_PANELS:
        raise ValueError(f"That makes {count:,} panels. Select up to {_MOST_PANELS} with .sel or .isel.")
    if not (dims := map_dims(array.isel(dict.fromkeys(panel_dims, 0)))):
        raise ValueError("A map needs several cells, but the result has one. Use rank_scatter for a cell.")
    array = just_along(array, [*dims, *panel_dims], name, "one map, or one for each value of col=")
    array = thinned(array, dims, _MOST_CELLS // int(count)).compute()
    require_values(array, name, "The result's status says why.")
    return array


def _grid(
    array: xr.DataArray,
    row: Hashable,
    col: Hashable,
    col_wrap: int | None,
    figsize: tuple[float, float] | None,
    subplot: dict[str, Any],
) -> FacetGrid:
    if row is None and col_wrap is None and array.sizes[col] > 4:
        col_wrap = 3
    grid = FacetGrid(array, col, row, col_wrap, figsize=figsize, size=2.5, aspect=1.6, subplot_kws=subplot)
    grid.fig.set_layout_engine("compressed")
    return grid


def _panels(grid: FacetGrid) -> list[tuple[Axes, xr.DataArray]]:
    """Each panel's axes, with a title, and its part of the variable."""
    found = []
    for axes, labels in zip(grid.axs.flat, grid.name_dicts.flat, strict=True):
        if labels is None:
            axes.set_visible(False)
            continue
        panel = grid.data.loc[labels]
        axes.set_title(style.plain(style.selection(panel, labels)), fontsize="medium")
        found.append((axes, panel))
    return found
