"""Draws a map's cells, their stipple and their names."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.patheffects import withStroke

from dcopula._labels.arguments import one_of
from dcopula.plot import style
from dcopula.plot.drawable import names_along
from dcopula.plot.maps.colouring import Scale
from dcopula.plot.maps.layouts import Layout

_FEW_POINTS, _MOST_NAMES = 500, 30
#: Along a side of the map. More would hide the colours.
_MOST_DOTS = 80


def draw_cells(ax: Axes, layout: Layout, scale: Scale, keywords: dict[str, Any]) -> ScalarMappable:
    values = scale.shown(layout.array.values).reshape(layout.x.shape)
    look: dict[str, Any] = {"cmap": scale.cmap, "norm": scale.norm, "rasterized": bool(layout.corners)}
    if layout.corners:
        ax.set_facecolor(style.MISSING)
        return ax.pcolormesh(*layout.corners, values, **look | keywords)
    few = values.size < _FEW_POINTS
    size, edge = (60, 0.5) if few else (max(1, 30_000 / values.size), 0)
    look["cmap"] = scale.cmap.with_extremes(bad=style.MISSING)
    look |= {"s": size, "edgecolors": "black", "linewidths": edge, "plotnonfinite": True, "zorder": 2}
    ax.margins(0.2 if few else 0.01)
    return ax.scatter(layout.x.ravel(), layout.y.ravel(), c=values.ravel(), **look | keywords)


def draw_stipple(ax: Axes, layout: Layout, coordinate: str, placing: dict[str, Any]) -> None:
    """A dot in each cell in which the `coordinate` is true. A fine mesh has one in every n-th."""
    marked = layout.array[coordinate].variable.set_dims(layout.array.sizes).transpose(*layout.array.dims)
    stride = math.ceil(max(layout.x.shape) / _MOST_DOTS) if layout.corners else 1
    some = (slice(None, None, stride),) * layout.x.ndim
    chosen = marked.values.reshape(layout.x.shape)[some]
    size = np.clip(120 * stride / max(layout.x.shape), 2, 8)
    x, y = layout.x[some][chosen], layout.y[some][chosen]
    ax.scatter(x, y, size, "black", lw=0, zorder=3, label="_stipple", **placing)


def name_stations(ax: Axes, layout: Layout, names: bool | str, placing: dict[str, Any]) -> None:
    array = layout.array
    if isinstance(names, str):
        along = [name for name, coord in array.coords.items() if coord.dims == array.dims]
        texts = array[one_of("names", names, along)].values.astype(str).ravel().tolist()
    else:
        texts = names_along(array) if array.ndim == 1 and array.size <= _MOST_NAMES else []
    if layout.corners or not texts:
        return
    for text, x, y in zip(texts, layout.x.flat, layout.y.flat, strict=True):
        ax.annotate(
            style.plain(text),
            (x, y),
            (0, 6),
            placing.get("transform", "data"),
            "offset points",
            annotation_clip=True,
            ha="center",
            fontsize="small",
            path_effects=[withStroke(linewidth=2, foreground="white")],
        )
