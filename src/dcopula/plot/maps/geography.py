"""A map's axes: plain ones in degrees, or Cartopy's, which is imported only once its axes are in use."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from dcopula.plot import style
from dcopula.plot.maps.coastlines import draw_coastlines, draw_projected_coastlines
from dcopula.plot.maps.layouts import Layout


def is_projected(ax: Axes) -> bool:
    return hasattr(ax, "projection")


def require_projection(projection: Any) -> None:
    if projection is not None and not hasattr(projection, "transform_points"):
        raise TypeError(
            f"projection must be one of Cartopy's, such as cartopy.crs.Robinson(), not {projection!r}. "
            "The extra dcopula[maps] installs Cartopy."
        )


def placing(ax: Axes, layout: Layout, transform: Any) -> dict[str, Any]:
    """The keyword that tells Cartopy's axes what x and y are. `transform` is for cells without degrees."""
    if not is_projected(ax):
        return {}
    from cartopy.crs import PlateCarree

    if not layout.on_earth and transform is None:
        raise ValueError(
            "The cells have no latitude and longitude, so they cannot be projected. Give them such "
            "coordinates, or give the projection of their own coordinates as transform."
        )
    return {"transform": PlateCarree() if layout.on_earth else transform}


def frame(ax: Axes, layout: Layout, coastlines: bool) -> None:
    """Set the limits and labels around the cells that are drawn, and add any coastlines."""
    if is_projected(ax):
        _frame_projected(ax, layout)
        if coastlines:
            draw_projected_coastlines(ax, np.nanmax(layout.x) - np.nanmin(layout.x) if layout.on_earth else 0)
    elif layout.on_earth:
        _frame_in_degrees(ax, layout)
        if coastlines:
            draw_coastlines(ax)
    else:
        _label_dimensions(ax, layout)


def _frame_projected(ax: Any, layout: Layout) -> None:
    """An extent that the user has set stays."""
    if not ax.get_autoscale_on():
        return
    if layout.on_earth and layout.corners and np.ptp(layout.corners[0]) > 350 and np.ptp(layout.y) > 140:
        ax.set_global()
    else:
        ax.autoscale_view()


def _frame_in_degrees(ax: Axes, layout: Layout) -> None:
    south, north = np.clip(ax.get_ylim(), -90, 90)
    ax.set(xlabel="longitude", ylabel="latitude", xlim=ax.get_xlim(), ylim=(south, north))
    if layout.array.ndim == 2:
        ax.set_aspect(1 / max(0.3, math.cos(math.radians((south + north) / 2))))
    for axis, sides in ((ax.xaxis, "WE"), (ax.yaxis, "SN")):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 3, 6, 10]))
        axis.set_major_formatter(FuncFormatter(lambda degrees, _, sides=sides: _compass(degrees, sides)))


def _compass(degrees: float, sides: str) -> str:
    degrees = (degrees + 180) % 360 - 180
    return f"{abs(degrees):g}°{sides[int(degrees > 0)] if degrees % 180 else ''}"


def _label_dimensions(ax: Axes, layout: Layout) -> None:
    array = layout.array
    for axis, dim in zip((ax.xaxis, ax.yaxis), array.dims[::-1], strict=False):
        axis.set_label_text(style.label(array[dim]))
        if array[dim].dtype.kind not in "iuf" and array.sizes[dim] <= 20:
            axis.set_ticks(range(array.sizes[dim]), [style.plain(name) for name in array[dim].values])
    if array.ndim == 1:
        ax.set_yticks([])
