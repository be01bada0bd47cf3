"""What a fitted model says of v given u."""

from functools import partial

import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.results import only
from dcopula.series.dependence.keywords import checked_flagging
from dcopula.series.model.evaluating import at_each_step, at_probabilities
from dcopula.series.probabilities.kernels import probability_batches


def conditional_quantile(
    model: xr.Dataset, u: xr.DataArray | ArrayLike, q: xr.DataArray | ArrayLike
) -> xr.DataArray:
    """The v with P(V ≤ v given U = u) = q, under each cell's copula.

    Parameters
    ----------
    model
        As `fit` or `sweep` gives it.
    u, q
        Probabilities: numbers, DataArrays, or lists, which become the dimensions `u` and `quantile`.
        If the model has a copula per season and either runs along dates, each step takes its own season's.

    Examples
    --------
    >>> model = dc.fit(dc.pseudo_observations(x, y))
    >>> dc.conditional_quantile(model, u=0.9, q=[0.05, 0.5, 0.95]).dims
    ('lat', 'lon', 'quantile')
    """
    name, arguments = "conditional_quantile", {"u": (u, "u"), "q": (q, "quantile")}
    return only(
        at_probabilities(name, probability_batches.conditional_quantile, model, arguments, [name], {})
    )


def flag_anomalies(
    model: xr.Dataset, pairs: xr.Dataset, *, alpha: float = 0.05, rule: str = "opposite"
) -> xr.DataArray:
    """Flag the steps at which v is improbable given u: −1 for low, +1 for high, and otherwise 0.

    Parameters
    ----------
    model
        As `fit` or `sweep` gives it.
    pairs
        Any Dataset with `u` and `v`. A tied v is flagged only if its whole interval is beyond the bound.
    alpha
        With p = P(V ≤ v given U = u), v is low where p < alpha and high where p > 1 − alpha.
    rule
        "opposite" flags low only where u > ½ and high only where u < ½, so about alpha of all steps.
        "band" has no condition on u, and flags about twice as many.

    Returns
    -------
    xarray.DataArray
        `flag`, which is NaN where a step is missing or the cell has no fit.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)
    >>> flag = dc.flag_anomalies(dc.fit(pairs), pairs)
    >>> round(float((flag != 0).mean()), 2)
    0.05
    """
    flagging, parameters = checked_flagging(alpha, rule)
    return only(
        at_each_step("flag", partial(probability_batches.flag, flagging=flagging), model, pairs, parameters)
    )
