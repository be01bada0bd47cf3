"""A field's three-point copula, against the Gaussian copula with the same ρ along each side."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula.plot import style
from dcopula.plot.copula_figures import draw_ratio, unit_square
from dcopula.plot.curves import curves_of, measured
from dcopula.plot.drawable import Result, bin_holding, checked

_NEEDED = ["copula", "gaussian", "density_ratio", "triplets"]


def triplet_ratio(result: Result, w: float = 1.0, *, ax: Axes | None = None) -> Axes:
    """The density over the Gaussian copula's at two corners, where the third has the quantile `w`.

    The scale of colours is the same for every `w`, so that slices can be compared.

    Parameters
    ----------
    result
        As `fields.triplet_copula` gives it.
    w
        From 0 to 1. The bin that holds it is drawn, by default that of the highest cells.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.triplet_ratio(dc.fields.triplet_copula(noise, (2, 2, 2), bins=4), w=0.1).get_title()
    'sides 2, 2, 2 cells, w from 0 to 0.25'
    """
    result = checked(result, _NEEDED, "fields.triplet_copula")
    cube = curves_of(result, ["density_ratio"], "u_bin", "v_bin", "w_bin").density_ratio
    bins = cube.sizes["u_bin"]
    square = cube.isel(w_bin=bin_holding("w", w, cube.w_bin, bins))
    low, high = float(square.w_bin) + np.array([-0.5, 0.5]) / bins
    ax = unit_square(
        draw_ratio(square, cube.values, ax), f"{_sides(result)}, w from {low:z.2g} to {high:.2g}"
    )
    ax.set(xlabel="u, the quantile at the first corner", ylabel="v, the quantile at the second")
    return ax


def triplet_diagonal(result: Result, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """How much more often all three corners lie below a quantile than under the Gaussian copula.

    The bars are the copula's jackknife errors, if the result has them.

    Parameters
    ----------
    result
        As `fields.triplet_copula` gives it.
    label
        Its name in a legend, for several curves on one `ax`.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(16, 16, 16))
    >>> dc.plot.triplet_diagonal(dc.fields.triplet_copula(noise, (2, 2, 3), bins=4)).get_title()
    'sides 2, 2, 3 cells'
    """
    result = checked(result, _NEEDED, "fields.triplet_copula")
    cube = curves_of(result, ["copula", "gaussian", "copula_se"], "u", "v", "w")
    steps = xr.DataArray(np.arange(cube.sizes["u"]), dims="step")
    line, ax = cube.isel(u=steps, v=steps, w=steps), style.axes(ax)
    measured(ax, line.u, line.copula - line.gaussian, line.get("copula_se"), label)
    ax.set(xlabel="quantile q", ylabel="C(q, q, q) less the Gaussian copula's")
    if label:
        ax.legend(frameon=False)
    else:
        ax.set_title(_sides(result))
    return ax


def _sides(result: xr.Dataset) -> str:
    *others, last = result.attrs.get("sides", result.mean_side.values)
    return "sides " + ", ".join([*map(style.rounded, others), style.length(last, result.mean_side)])
