"""How rare it is for both variables to be extreme at once."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import between, one_of
from dcopula._labels.results import only
from dcopula.series.model.checking import Model, ModelLike, open_model, require_pair
from dcopula.series.model.evaluating import Kernel, at_each_step, at_probabilities
from dcopula.series.probabilities.kernels import probability_batches

_CORNERS = ("high-high", "high-low", "low-high", "low-low")
_MEASURES: tuple[str, ...] = (
    "probability",
    "lmf",
    "return_and",
    "return_or",
    "return_kendall",
    "return_years",
)
_MEASURES += ("chi", "chi_bar", "u_used", "v_used")


def compound(
    model: ModelLike, *, u: xr.DataArray | ArrayLike, v: xr.DataArray | ArrayLike, corner: str = "high-high"
) -> xr.Dataset:
    """How rare it is, under each cell's copula, for x and y to pass their quantiles u and v together.

    Parameters
    ----------
    model
        As `train`, `fit` or `sweep` gives it, or the path that it was written to.
    u, v
        The thresholds, as quantiles on either side: hot and dry is ``u=0.9, v=0.1, corner="high-low"``.
        Numbers, DataArrays, or lists, which become the dimensions `u` and `v`. If either runs along dates,
        each step takes its own month's copula; otherwise the probabilities are means over the model's months.
        A threshold cannot divide equal values at an end of the range, so it moves to include them all: where
        half of all days are dry, ``v=0.1`` becomes 0.5.
    corner
        "high-high", "high-low", "low-high" or "low-low": the side of x, then that of y.

    Returns
    -------
    xarray.Dataset
        The `probability` of both; `lmf`, how many times likelier that is than under independence; the
        return periods, in steps, of both (`return_and`), of either (`return_or`) and of anything as extreme
        (`return_kendall`); that of both in years (`return_years`), which is NaN without dates; the measures
        of tail dependence `chi` and `chi_bar`, which are NaN unless both thresholds are equally far out; and
        the thresholds `u_used` and `v_used`.

    Examples
    --------
    >>> model = dc.fit(dc.pseudo_observations(x, y), family="frank")
    >>> round(float(dc.compound(model, u=0.9, v=0.1, corner="high-low").lmf.mean()))
    3
    """
    for name, threshold in (("u", u), ("v", v)):
        for each in [] if isinstance(threshold, xr.DataArray) else np.ravel(threshold).tolist():
            between(name, each, 0, 1)
    flips, stored = _flips(corner), open_model(model)
    require_pair(stored)
    if stored.attrs.get("family_chosen") == 0:
        raise ValueError(
            "The model is a sweep with the default family, Frank's, which has no tails and makes joint "
            'extremes far too rare. Sweep with family="auto", or with family="frank" to use that knowingly.'
        )

    def kernel_for(checked: Model) -> Kernel:
        parts = checked.parts
        common: dict[str, Any] = {"families": checked.families, "flips": flips}
        if checked.steps.timeline or not len(parts.labels):
            return partial(
                probability_batches.compound, year=parts.year(checked.steps, whole_months=True), **common
            )
        weights = parts.steps_in_each() if len(parts.monthly_steps) else np.ones(len(parts.labels))
        return partial(
            probability_batches.compound_over_year,
            year=parts.whole_year(),
            weights=weights,
            **common,
        )

    thresholds = {"u": (u, "u"), "v": (v, "v")}
    return at_probabilities(
        "compound", kernel_for, stored, thresholds, _MEASURES, {"corner": corner}, with_masses=True
    )


def joint_index(
    model: ModelLike, pairs: xr.Dataset, *, corner: str | None = None, scale: str = "normal"
) -> xr.DataArray:
    """One index for how extreme x and y are together at each step, such as how hot and dry.

    Parameters
    ----------
    model
        As `train`, `fit` or `sweep` gives it, or the path that it was written to.
    pairs
        Any Dataset with `u` and `v`.
    corner
        As for `compound`. By default "high-high", or for "msdi" "low-low".
    scale
        "normal" is Φ⁻¹(K(C)), where K is Kendall's distribution function: it is standard normal, and higher
        towards the corner. "msdi", the multivariate standardised drought index, is Φ⁻¹ of the probability of
        lying as far towards the corner, so there it is lower.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)
    >>> index = dc.joint_index(dc.fit(pairs, family="frank"), pairs, corner="high-low")
    >>> round(float(index.std()), 1)
    1.0
    """
    scale = one_of("scale", scale, ("normal", "msdi"))
    if corner is None:
        corner = "low-low" if scale == "msdi" else "high-high"
    kernel = partial(probability_batches.joint_index, flips=_flips(corner), scale=scale)
    return only(
        at_each_step(
            "joint_index", kernel, model, pairs, {"corner": corner, "scale": scale}, with_masses=True
        )
    )


def _flips(corner: str) -> tuple[bool, bool]:
    """Which of u and v to mirror so that the corner becomes high-high."""
    return one_of("corner", corner, _CORNERS).startswith("low"), corner.endswith("low")
