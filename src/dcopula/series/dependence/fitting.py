"""The copula of every cell: fitted, or empirical."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import xarray as xr

from dcopula._labels.arguments import Series, whole_number
from dcopula._labels.calendars import Dim, find_dims
from dcopula._labels.matching import match
from dcopula._labels.results import unit_square
from dcopula._labels.steps import Steps
from dcopula._numerics.large_integers import OrderOnly
from dcopula.series.cellwise import along, each_cell, parts_of
from dcopula.series.dependence.kernels import fit_batches
from dcopula.series.dependence.keywords import checked_fitting, model_variables
from dcopula.series.dependence.run_rates import with_own_rate
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.margins.kernels.distributions import RANKS
from dcopula.series.margins.margin_keywords import choices_of
from dcopula.series.margins.pair_datasets import pairs_record, to_fit
from dcopula.series.margins.seasons import Calendar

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
    per: str | None = "auto",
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
        "auto" lets the dependence change smoothly over the year, in each cell that shows it. It is off in
        ``fit(x, y)``, and for pairs that were made without times of year. "season" fits a copula for each of
        DJF, MAM, JJA and SON, and "month" for each month, along that new dimension. None is one copula.
    standard_error
        Whether to add `theta_se`, which allows for the margins being ranks and for serial correlation.
    goodness
        Whether to add `cramer_von_mises`, the distance from the empirical copula.

    Returns
    -------
    xarray.Dataset
        The model: `family`, `rotation`, `theta`, `df`, `tau`, `kendall`, `loglik`, `aic`, `bic`, `n`,
        `status`, `mass` and `has_pairs`; with ``per="auto"`` also `tau_by_month` and `tau_waves`.
        Map `tau` to compare cells, as `theta` has another scale in each family.
        Any further parameter of the families has its own variable, such as BB1's `delta`. A cell without
        a fit has NaN, and its `status` says why.

    Examples
    --------
    >>> u, v = dc.families.Frank(4.0).sample(5000, seed=0).T
    >>> round(float(dc.fit(u, v, family="frank").theta))
    4
    """
    fitting, parameters = checked_fitting(family, method, criterion, min_samples, standard_error, goodness)
    kernel: Callable[..., Mapping[str, np.ndarray]]
    if isinstance(x, xr.Dataset) and (y is None or isinstance(y, str | list | tuple)):
        inputs = parts_of(to_fit(x))
        dims = find_dims("pairs", inputs[0], dim if y is None else y)
        steps = Steps(inputs[0], dims, in_order=standard_error)
        parts, record = Parts.of(per, steps, x.attrs.get("by") != "none"), pairs_record(x, steps)
        kernel = partial(fit_batches.fit_pairs, fitting=fitting, year=parts.year(steps))
    elif y is None:
        raise TypeError(f"fit needs a Dataset with u and v, or two series, but got one {type(x).__name__}.")
    else:
        *inputs, dims, record = match(x, y, dim)  # type: ignore[arg-type, assignment]
        steps = Steps(inputs[0], dims, in_order=standard_error)
        parts = Parts.of(per, steps, has_seasons=False)
        choices = choices_of([RANKS, RANKS], False, Calendar("none"), inputs)
        kernel = OrderOnly(
            partial(fit_batches.fit_series, choices=choices, fitting=fitting, year=parts.year(steps))
        )
    parameters = record | along(dims) | parameters | parts.record
    model = each_cell(
        "fit",
        kernel,
        inputs,
        dims,
        model_variables(fitting, parts),
        parameters,
        new_coords=parts.coordinates(),
    )
    return with_own_rate(model, parts, inputs, dims)


def empirical_copula(pairs: xr.Dataset, dim: Dim = "time", *, bins: int = 10) -> xr.Dataset:
    """The copula of each cell's pairs as they are, without a family.

    It is a two-dimensional histogram of the ranks. Equal values are spread evenly over the ranks that they
    share, and a rank that straddles two bins counts in both in proportion. So the margins are exactly
    uniform.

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
    if (
        pairs.attrs.get("by") == "none"
        and pairs.attrs.get("detrend") in (None, 0)
        and "baseline" not in pairs.attrs
    ):
        parts = parts_of(pairs[["u", "v"]])  # in one season, the ranks' own ties are the intervals exactly
    dims, kernel = find_dims("pairs", parts[0], dim), partial(fit_batches.empirical_copula, bins=bins)
    parameters = pairs_record(pairs, Steps(parts[0], dims)) | along(dims) | {"bins": bins}
    return each_cell(
        "empirical", kernel, parts, dims, ["copula", "density"], parameters, new_coords=unit_square(bins)
    )
