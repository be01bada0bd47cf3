"""Coastlines from Natural Earth, if the optional package Cartopy has them on disk. Nothing is downloaded."""

from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection


def draw_coastlines(ax: Axes) -> None:
    """On axes in degrees, whose limits stay. Without the data, nothing is drawn."""
    west, east = ax.get_xlim()
    if shores := _shores("110m" if east - west > 90 else "50m"):
        turns = range(int((west + 180) // 360), int((east + 180) // 360) + 1)
        lines = [shore + np.array([360.0 * turn, 0.0]) for turn in turns for shore in shores]
        ax.add_collection(LineCollection(lines, colors="#222222", linewidths=0.5), autolim=False)


@cache
def _shores(resolution: str) -> list[np.ndarray]:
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
    return [np.array(line.coords) for shape in shapes for line in getattr(shape, "geoms", [shape])]
