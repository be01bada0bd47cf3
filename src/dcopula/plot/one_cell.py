"""What the figures of one cell share."""

from collections.abc import Hashable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula._labels.arguments import Series
from dcopula._labels.calendars import Dim
from dcopula._labels.matching import match
from dcopula.plot import style
from dcopula.plot.drawable import just_along, require_values

ANOTHER = "Choose another cell."


def one_cell(x: Series, y: Series, dim: Dim) -> tuple[xr.DataArray, xr.DataArray, list[Hashable]]:
    first, second, dims, _ = match(x, y, dim)
    found = []
    for name, array in (("x", first), ("y", second)):
        array = just_along(array, dims, name, "one cell").transpose(*dims).compute()
        found.append(array.where(np.isfinite(array)).assign_attrs(array.attrs))
        require_values(found[-1], f"the cell's {name}", ANOTHER)
    return found[0], found[1], list(dims)


def mark(ax: Axes, x: np.ndarray, y: np.ndarray, flag: np.ndarray) -> None:
    for sign, (name, colour, marker) in style.FLAGS.items():
        if (chosen := flag == sign).any():
            size = 8 if chosen.sum() > 200 else 26
            ax.scatter(x[chosen], y[chosen], size, colour, marker=marker, lw=0, zorder=3, label=name)
