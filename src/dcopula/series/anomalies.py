"""From series with a seasonal cycle to anomalies and pseudo-observations."""

from functools import partial

import xarray as xr

from dcopula._labels.arguments import Series, as_series
from dcopula._labels.calendars import Dim, find_dims
from dcopula._labels.matching import match
from dcopula._labels.results import only
from dcopula.series.cellwise import along, apply
from dcopula.series.kernels.pairs import Pairs
from dcopula.series.margins.kernels import margin_batches
from dcopula.series.margins.preparing import Margins, Span, prepare

_OF_BASELINE = "baseline_"


def standardize(
    x: Series, dim: Dim = "time", *, by: str | None = "auto", baseline: Span = None, detrend: bool = False
) -> xr.DataArray:
    """(x − mean) / sd within each season, with ddof 0; NaN where a season is constant.

    Parameters
    ----------
    x
        The series.
    dim
        The dimension that they run along, or a list to pool. "time" finds dates under any name.
    by
        The seasons: "month"; "dayofyear", a 31-day window, per hour of the day for finer data; or None
        for a single one. "auto" takes the first for monthly steps, the second for daily and finer ones,
        and None for yearly steps or steps without dates.
    baseline
        Take the means and deviations from a span, such as ``("1981", "2010")``, or from a historical array,
        and apply them to every step.
    detrend
        Whether to remove a least-squares line per season, fitted on the baseline if there is one.

    Examples
    --------
    >>> july = dc.standardize(x).sel(time=x.time.dt.month == 7)
    >>> round(float(july.std()), 6)
    1.0
    """
    x = as_series("x", x, dim)
    dims = find_dims("x", x, dim)
    prepared = prepare([x], dims, by, baseline, detrend)
    del prepared.record["margins"]
    kernel = partial(margin_batches.anomaly, preparation=prepared.preparation)
    parameters = along(dims) | prepared.record
    return only(
        apply("standardize", kernel, [x], dims, ["anomaly"], parameters, references=prepared.references)
    )


def pseudo_observations(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = False,
    margins: Margins = "ranks",
) -> xr.Dataset:
    """The pairs that a copula is fitted to: rank / (n + 1) of the anomalies.

    Each series is standardised on its own valid steps, then ranked on those that both have. A series with
    heavy ties, such as dry days, is ranked within its seasons instead, and its tied values become intervals.

    Parameters
    ----------
    x, y
        The series, matched as by `align`.
    dim, by, detrend
        As for `standardize`.
    baseline
        A span, or historical arrays ``(x, y)``. Seasons and margins come from it. `fit` then uses its
        pairs alone: those `in_baseline` for a span, and `baseline_u` and so on for arrays.
    margins
        "ranks", or a pair for x and y. Each is "ranks", a frozen `scipy.stats` distribution, or the name of
        one to fit per cell: "norm", "expon", "lognorm" or "gamma". They describe the anomalies, or without
        seasons the values as they are.

    Returns
    -------
    xarray.Dataset
        `u` and `v`, and the widths `u_width` and `v_width` of the intervals around them.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)
    >>> float(pairs.u.min()) == 1 / (x.sizes["time"] + 1)
    True
    """
    x, y, dims, record = match(x, y, dim)
    prepared = prepare([x, y], dims, by, baseline, detrend, margins)
    kernel = partial(margin_batches.pairs, preparation=prepared.preparation)
    parameters = along(dims) | prepared.record | record
    pairs = apply("pairs", kernel, [x, y], dims, Pairs._fields, parameters, references=prepared.references)
    if prepared.in_baseline is not None:
        pairs.coords["in_baseline"] = (
            dims[-1],
            prepared.in_baseline,
            {"long_name": "step lies in the baseline"},
        )
    elif prepared.references:
        own = pseudo_observations(
            prepared.references[0], prepared.references[1], dims, by=by, detrend=detrend, margins=margins
        )
        own = own.drop_vars([name for name in own.coords if name not in dims])
        pairs.update(own.rename({name: f"{_OF_BASELINE}{name}" for name in (*own.data_vars, *dims)}))
    return pairs


def of_baseline(pairs: xr.Dataset) -> xr.Dataset:
    """The pairs of historical arrays, if `pairs` carries them; or else itself."""
    if f"{_OF_BASELINE}u" not in pairs:
        return pairs
    own = pairs[[_OF_BASELINE + name for name in Pairs._fields]]
    return own.rename({name: str(name).removeprefix(_OF_BASELINE) for name in (*own.data_vars, *own.dims)})
