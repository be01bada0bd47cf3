"""Coastlines from Natural Earth, if the optional package Cartopy has them on disk. Nothing is downloaded."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

_COLOUR, _WIDTH = "#222222", 0.5


def draw_coastlines(ax: Axes) -> None:
    """On axes in degrees, whose limits stay. Without the data, nothing is drawn."""
    west, east = ax.get_xlim()
    if shores := _shores(_resolution(east - west)):
        turns = range(int((west + 180) // 360), int((east + 180) // 360) + 1)
        lines = [np.array(shore.coords) + np.array([360.0 * turn, 0.0]) for turn in turns for shore in shores]
        ax.add_collection(LineCollection(lines, colors=_COLOUR, linewidths=_WIDTH), autolim=False)


def draw_projected_coastlines(ax: Any, width: float) -> None:
    """On Cartopy's axes, for a map so many degrees wide. Their own `coastlines` would download the data."""
    from cartopy.crs import PlateCarree
    from cartopy.feature import ShapelyFeature

    if shores := _shores(_resolution(width)):
        ax.add_feature(ShapelyFeature(shores, PlateCarree()), fc="none", ec=_COLOUR, lw=_WIDTH)


def _resolution(width: float) -> str:
    return "110m" if width > 90 else "50m"


@cache
def _shores(resolution: str) -> list[Any]:
    """As Shapely's lines."""
    try:
        from cartopy import config
        from cartopy.io.shapereader import Reader
    except ImportError:
        return []
    name = f"shapefiles/natural_earth/physical/ne_{resolution}_coastline.shp"
    files = (Path(config[folder], name) for folder in ("pre_existing_data_dir", "data_dir"))
    if (file := next(filter(Path.exists, files), None)) is None:
        return []
    shapes = Reader(file).geometries()
    return [line for shape in shapes for line in getattr(shape, "geoms", [shape])]
