"""Fits a copula in every cell."""

from collections.abc import Sequence
from functools import partial

import xarray as xr

from dcopula.families import FITTED
from dcopula.kernels import series as kernels
from dcopula.kernels.fitting import Fitting
from dcopula.labels.arguments import Series, one_of, whole_number
from dcopula.labels.calendars import Dim, find_dims, seasons_of
from dcopula.labels.matching import match
from dcopula.series.applying import along, apply, parts_of

MODEL = ("family", "rotation", "theta", "df", "kendall", "loglik", "aic", "bic", "n", "status")


def fit(
    x: xr.Dataset | Series,
    y: Series | Dim | None = None,
    dim: Dim = "time",
    *,
    family: str | Sequence[str] = "auto",
    method: str = "mle",
    min_samples: int = 20,
) -> xr.Dataset:
    """Fit a copula in every cell, as ``fit(pairs)`` or ``fit(x, y)``.

    Parameters
    ----------
    x, y
        The pairs, which are any Dataset with `u` and `v`; or two series, which are ranked as they are.
    dim
        The dimension that the series run along, or a list to pool.
    family
        "frank", which is also what "auto" gives.
    method
        "mle" maximises the pseudo-likelihood, and "itau" inverts Kendall's τ. With heavy ties both
        maximise the likelihood of the tied intervals.
    min_samples
        A cell with fewer pairs gets no fit.

    Returns
    -------
    xarray.Dataset
        The model: `family`, `rotation`, `theta`, `df`, `kendall`, `loglik`, `aic`, `bic`, `n` and `status`.
        A cell without a fit has NaN, and its `status` says why.

    Examples
    --------
    >>> u, v = dc.families.Frank(4.0).sample(5000, seed=0).T
    >>> round(float(dc.fit(u, v, family="frank").theta))
    4
    """
    fitting, parameters = checked_fitting(family, method, min_samples)
    if isinstance(x, xr.Dataset) and (y is None or isinstance(y, str | list | tuple)):
        parts = parts_of(x)
        dims = find_dims("pairs", parts[0], dim if y is None else y)
        kernel = partial(kernels.fit_pairs, fitting=fitting)
        return apply("fit", kernel, parts, dims, MODEL, x.attrs | along(dims) | parameters)
    if y is None:
        raise TypeError(
            "fit needs a Dataset with u and v, or two series, but got one series. Pass y as well."
        )
    x, y, dims, record = match(x, y, dim)  # type: ignore[arg-type]
    kernel = partial(kernels.fit_series, seasons=seasons_of(x, dims, None)[0], fitting=fitting)
    return apply("fit", kernel, [x, y], dims, MODEL, along(dims) | parameters | record)


def checked_fitting(
    family: str | Sequence[str], method: str, min_samples: int
) -> tuple[Fitting, dict[str, object]]:
    """The options of a fit for the kernel, and as a result records them."""
    names = list(family) if isinstance(family, list | tuple) and family else [family]
    for name in names:
        one_of("family", name, ("auto", *FITTED))
    fitting = Fitting(
        FITTED["frank"],
        one_of("method", method, ("mle", "itau")),
        whole_number("min_samples", min_samples, 3),
    )
    return fitting, {"family": fitting.family.name, "method": method, "min_samples": fitting.min_samples}
