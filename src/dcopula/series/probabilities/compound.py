"""How rare it is for both variables to be extreme at once."""

from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import between, one_of
from dcopula._labels.results import only
from dcopula.series.model.evaluating import at_each_step, at_probabilities
from dcopula.series.probabilities.kernels import probability_batches

_CORNERS = ("high-high", "high-low", "low-high", "low-low")
_MEASURES = ("probability", "lmf", "return_and", "return_or", "return_kendall", "chi", "chi_bar")


def compound(
    model: xr.Dataset, *, u: xr.DataArray | ArrayLike, v: xr.DataArray | ArrayLike, corner: str = "high-high"
) -> xr.Dataset:
    """How rare it is, under each cell's copula, for x and y to pass their quantiles u and v together.

    Parameters
    ----------
    model
        As `fit` or `sweep` gives it.
    u, v
        The thresholds, as quantiles on either side: hot and dry is ``u=0.9, v=0.1, corner="high-low"``.
        Numbers, DataArrays, or lists, which become the dimensions `u` and `v`. If the model has a copula
        per season and either runs along dates, each step takes its own season's.
    corner
        "high-high", "high-low", "low-high" or "low-low": the side of x, then that of y.

    Returns
    -------
    xarray.Dataset
        The `probability` of both; `lmf`, how many times likelier that is than under independence; the
        return periods, in steps, of both (`return_and`), of either (`return_or`) and of anything as extreme
        (`return_kendall`); and `chi` and `chi_bar`, which are NaN unless both thresholds are equally far out.

    Examples
    --------
    >>> model = dc.fit(dc.pseudo_observations(x, y), family="frank")
    >>> round(float(dc.compound(model, u=0.9, v=0.1, corner="high-low").lmf.mean()))
    3
    """
    for name, threshold in (("u", u), ("v", v)):
        for each in [] if isinstance(threshold, xr.DataArray) else np.ravel(threshold).tolist():
            between(name, each, 0, 1)
    kernel = partial(probability_batches.compound, flips=_flips(corner))
    return at_probabilities(
        "compound", kernel, model, {"u": (u, "u"), "v": (v, "v")}, _MEASURES, {"corner": corner}
    )


def joint_index(
    model: xr.Dataset, pairs: xr.Dataset, *, corner: str = "high-high", scale: str = "normal"
) -> xr.DataArray:
    """How extreme each step is jointly: the farther towards `corner`, the higher.

    Parameters
    ----------
    model
        As `fit` or `sweep` gives it.
    pairs
        Any Dataset with `u` and `v`.
    corner
        As for `compound`.
    scale
        "normal" is Φ⁻¹(K(C)), where K is Kendall's distribution function, so it is standard normal. "msdi"
        is Φ⁻¹(C), whose mean is below 0.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)
    >>> index = dc.joint_index(dc.fit(pairs, family="frank"), pairs, corner="high-low")
    >>> round(float(index.std()), 1)
    1.0
    """
    kernel = partial(
        probability_batches.joint_index,
        flips=_flips(corner),
        scale=one_of("scale", scale, ("normal", "msdi")),
    )
    return only(at_each_step("joint_index", kernel, model, pairs, {"corner": corner, "scale": scale}))


def _flips(corner: str) -> tuple[bool, bool]:
    """Which of u and v to mirror so that the corner becomes high-high."""
    return one_of("corner", corner, _CORNERS).startswith("low"), corner.endswith("low")
