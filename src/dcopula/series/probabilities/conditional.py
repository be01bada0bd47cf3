"""What a fitted model says of v given u."""

from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import variables
from dcopula._labels.results import only
from dcopula.series.dependence.keywords import checked_flagging
from dcopula.series.kernels.pairs import Extrapolation
from dcopula.series.model.checking import Model, ModelLike
from dcopula.series.model.evaluating import Kernel, at_each_step, at_probabilities
from dcopula.series.probabilities.kernels import probability_batches


def conditional_quantile(
    model: ModelLike, u: xr.DataArray | ArrayLike, q: xr.DataArray | ArrayLike
) -> xr.DataArray:
    """Which quantile v of y to expect, given that x is at its quantile u, under each cell's copula.

    It is the v with P(V ≤ v given U = u) = q, so ``q=0.5`` gives the median. For physical units, use
    `predict`.

    Parameters
    ----------
    model
        As `train`, `fit` or `sweep` gives it, or the path that it was written to.
    u, q
        Probabilities: numbers, DataArrays, or lists, which become the dimensions `u` and `quantile`.
        If either runs along dates, each step takes the copula of its own time of year. Otherwise the whole
        year's serves, or each of a model's separate seasons.

    Examples
    --------
    >>> model = dc.fit(dc.pseudo_observations(x, y))
    >>> dc.conditional_quantile(model, u=0.9, q=[0.05, 0.5, 0.95]).dims
    ('lat', 'lon', 'quantile')
    """

    def kernel_for(checked: Model) -> Kernel:
        year = checked.parts.year(checked.steps)
        return partial(probability_batches.conditional_quantile, families=checked.families, year=year)

    name, arguments = "conditional_quantile", {"u": (u, "u"), "q": (q, "quantile")}
    return only(at_probabilities(name, kernel_for, model, arguments, [name], {}))


def flag_anomalies(
    model: ModelLike, pairs: xr.Dataset, *, alpha: float = 0.05, rule: str = "opposite"
) -> xr.DataArray:
    """Flag the steps at which v is improbable given u: −1 for low, +1 for high, and otherwise 0.

    Parameters
    ----------
    model
        As `train`, `fit` or `sweep` gives it, or the path that it was written to.
    pairs
        Any Dataset with `u` and `v`. A dry day stands for an interval of v, as does any value that is
        heaped at an end of the range. It is flagged only if the whole interval is improbable enough.
    alpha
        With p = P(V ≤ v given U = u), v is low where p < alpha and high where p > 1 − alpha.
    rule
        "opposite" flags the steps that go against the dependence, about alpha of all: where it is positive,
        low only if u > ½ and high only if u < ½, and the other way round where it is negative. "quadrant"
        takes the first way whatever the sign, as for "dry while hot". "band" has no condition on u, and flags
        about twice as many.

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
    season_size = variables("pairs", pairs, ["u", "v"], "pseudo_observations").attrs.get(
        "season_size", np.inf
    )
    kernel = partial(probability_batches.flag, flagging=replace(flagging, season_size=season_size))
    return only(at_each_step("flag", kernel, model, pairs, parameters, further=Extrapolation._fields))
