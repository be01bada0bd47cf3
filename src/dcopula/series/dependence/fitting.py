"""The copula of every cell: fitted, or empirical."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import Series, whole_number
from dcopula._labels.calendars import Dim, find_dims
from dcopula._labels.matching import match
from dcopula._labels.results import unit_square
from dcopula._labels.steps import Steps
from dcopula._numerics.large_integers import OrderOnly
from dcopula.series.anomalies import of_baseline
from dcopula.series.cellwise import along, apply, parts_of
from dcopula.series.dependence.kernels import fit_batches
from dcopula.series.dependence.keywords import checked_fitting, model_variables
from dcopula.series.kernels.groups import each_group
from dcopula.series.year_parts import Groups

_MOST_BINS = 100


def fit(
    x: xr.Dataset | Series,
    y: Series | Dim | None = None,
    dim: Dim = "time",
    *,
    family: str | Sequence[str] = "auto",
    method: str = "mle",
    criterion: str = "aic",
    min_samples: int = 20,
    per: str | None = None,
    standard_error: bool = False,
    goodness: bool = False,
) -> xr.Dataset:
    """Fit a copula in every cell, as ``fit(pairs)`` or ``fit(x, y)``.

    Parameters
    ----------
    x, y
        The pairs, which are any Dataset with `u` and `v`; or two series, which are ranked as they are.
    dim
        The dimension that the series run along, or a list to pool.
    family
        "independence", "gaussian", "student", "clayton", "gumbel", "frank" or "joe"; a list to choose from;
        or "auto" for those seven. "bb1" and registered families are fitted when named. Clayton, Gumbel,
        Joe and BB1 are tried in their rotations.
    method
        "mle" maximises the pseudo-likelihood, and "itau" inverts Kendall's τ. With heavy ties both
        maximise the likelihood of the tied intervals.
    criterion
        Where there is a choice, the lowest "aic" or "bic" wins.
    min_samples
        A cell with fewer pairs gets no fit.
    per
        "season" or "month" fits a copula for each, along that new dimension.
    standard_error
        Whether to add `theta_se`, which allows for the margins being ranks and for serial correlation.
    goodness
        Whether to add `cramer_von_mises`, the distance from the empirical copula.

    Returns
    -------
    xarray.Dataset
        The model: `family`, `rotation`, `theta`, `df`, `kendall`, `loglik`, `aic`, `bic`, `n` and `status`.
        Any further parameter of the families has its own variable, such as BB1's `delta`. A cell without
        a fit has NaN, and its `status` says why.

    Examples
    --------
    >>> u, v = dc.families.Frank(4.0).sample(5000, seed=0).T
    >>> round(float(dc.fit(u, v, family="frank").theta))
    4
    """
    fitting, parameters = checked_fitting(family, method, criterion, min_samples, standard_error, goodness)
    outputs = model_variables(fitting)
    if isinstance(x, xr.Dataset) and (y is None or isinstance(y, str | list | tuple)):
        x = of_baseline(x)
        parts = parts_of(x)
        dims = find_dims("pairs", parts[0], dim if y is None else y)
        steps = Steps(parts[0], dims, in_order=standard_error)
        groups = Groups.of(per, steps)
        members: list[Any] = groups.members(steps) if groups else [None]
        if "in_baseline" in x.coords:
            inside = np.flatnonzero(steps.spread(x.in_baseline.values))
            members = [inside if chosen is None else np.intersect1d(chosen, inside) for chosen in members]
        kernel = partial(fit_batches.fit_pairs, fitting=fitting, members=members, grouped=groups is not None)
        return apply("fit", kernel, parts, dims, outputs, x.attrs | along(dims) | parameters, groups=groups)
    if y is None:
        raise TypeError(f"fit needs a Dataset with u and v, or two series, but got one {type(x).__name__}.")
    x, y, dims, record = match(x, y, dim)  # type: ignore[arg-type]
    steps = Steps(x, dims, in_order=standard_error)
    groups = Groups.of(per, steps)
    kernel = partial(
        each_group, partial(fit_batches.fit_series, fitting=fitting), groups and groups.members(steps), ()
    )
    parameters = along(dims) | parameters | record
    return apply("fit", OrderOnly(kernel), [x, y], dims, outputs, parameters, groups=groups)


def empirical_copula(pairs: xr.Dataset, dim: Dim = "time", *, bins: int = 10) -> xr.Dataset:
    """The copula of each cell's pairs as they are, without a family.

    A value covers the stretch of (0, 1] that its ranks span, and adds to each bin in proportion, so the
    margins are exactly uniform.

    Parameters
    ----------
    pairs
        Any Dataset with `u` and `v`.
    dim
        The dimension that the series run along, or a list to pool.
    bins
        Along each side of the unit square.

    Returns
    -------
    xarray.Dataset
        `copula` at the bins' edges `u` and `v`, and `density` in the bins `u_bin` and `v_bin`.

    Examples
    --------
    >>> dc.empirical_copula(dc.pseudo_observations(x, y), bins=4).density.shape
    (4, 6, 4, 4)
    """
    bins, parts = whole_number("bins", bins, 2, _MOST_BINS), parts_of(pairs)
    if pairs.attrs.get("by") == "none" and not pairs.attrs.get("detrend"):
        parts = parts_of(pairs[["u", "v"]])  # in one season, the ranks' own ties are the intervals exactly
    dims, kernel = find_dims("pairs", parts[0], dim), partial(fit_batches.empirical_copula, bins=bins)
    parameters = pairs.attrs | along(dims) | {"bins": bins}
    return apply(
        "empirical", kernel, parts, dims, ["copula", "density"], parameters, new_coords=unit_square(bins)
    )
