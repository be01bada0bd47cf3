"""From series with a seasonal cycle to anomalies and pseudo-observations."""

from dataclasses import replace
from functools import partial

import xarray as xr

from dcopula._labels.arguments import Series, one_of
from dcopula._labels.calendars import Dim, find_dims
from dcopula._labels.results import only
from dcopula._labels.series_arguments import as_series
from dcopula.series.cellwise import along, each_cell
from dcopula.series.kernels.pairs import Extrapolation, Pairs
from dcopula.series.margins.kernels import observing
from dcopula.series.margins.margin_keywords import Margins, Span, matched, plan_margins
from dcopula.series.margins.pair_datasets import OF_BASELINE, with_baseline
from dcopula.series.series_variables import SERIES, declarations


def standardize(
    x: Series, dim: Dim = "time", *, by: str | None = "auto", baseline: Span = None, detrend: bool = False
) -> xr.DataArray:
    """The anomalies: how many standard deviations each value lies from the mean of its time of year.

    That is (x − mean) / sd, with ddof 0. It is NaN at a time of year whose values are all equal.

    Parameters
    ----------
    x
        The series.
    dim
        The dimension that they run along, or a list to pool. "time" finds dates under any name.
    by
        Which steps share a time of year. "month": those of one calendar month. "dayofyear": those in a window
        of 31 days, at the same hour for finer data. None: all. "auto" takes the first for monthly steps, the
        second for daily and finer ones, and None for yearly steps or steps without dates.
    baseline
        Take the means and deviations from a span, such as ``("1981", "2010")``, or from a historical array,
        and apply them to every step.
    detrend
        Whether to remove a least-squares line for each time of year, fitted on any baseline.

    Examples
    --------
    >>> july = dc.standardize(x).sel(time=x.time.dt.month == 7)
    >>> round(float(july.std()), 6)
    1.0
    """
    x = as_series("x", x, dim)
    dims = find_dims("x", x, dim)
    plan = plan_margins(
        [x], dims, by, baseline, one_of("detrend", detrend, (False, True)), "ranks", every_slot=True
    )
    del plan.record["margins"]
    kernel = partial(observing.anomalies_of, method=plan.method)
    return only(
        each_cell(
            "standardize", kernel, [x], dims, ["anomaly"], along(dims) | plan.record, tables=plan.tables
        )
    )


def pseudo_observations(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool | str = "auto",
    margins: Margins = "auto",
) -> xr.Dataset:
    """The pairs that a copula is fitted to: how high each value lies for its time of year, from 0 to 1.

    Each series is standardised using all its valid steps. Then the n steps that both have get rank / (n + 1).
    Equal values that keep coming back have no order, so they share an interval: if 40% of days are dry, a dry
    day stands for all quantiles from 0 to 0.4.

    Parameters
    ----------
    x, y
        The series, matched as by `align`.
    dim, by
        As for `standardize`. With ``by=None`` or without dates, every "auto" below is off.
    baseline
        What counts as normal: a span such as ``("1981", "2010")``, or historical arrays ``(x, y)``. All steps
        are judged by its mean climate. The result also holds the baseline's own pairs, and `fit` uses only
        those.
    detrend
        "auto" removes a slow change of mean and spread from each series that shows one. True removes a line
        for each time of year from all, and False nothing.
    margins
        "auto" takes roots of a skewed series first, and counts rounding noise around 0 as dry; "ranks" does
        neither. Or a pair for x and y, of which each may also be a frozen `scipy.stats` distribution, or the
        name of one to fit per cell: "norm", "expon", "lognorm", "gamma", "gev", "genpareto" or "pearson3".
        Those describe the anomalies, or with ``by=None`` or yearly steps the values as they are. The last
        three are fitted by L-moments, and may exclude a value that they were fitted to. So with them the
        steps learnt from are ranked, and the distribution serves only for steps outside a baseline.

    Returns
    -------
    xarray.Dataset
        `u` and `v`, the quantiles of x and y. For a value that stands for an interval they are its middle,
        and `u_width` and `v_width` its width. With a baseline also `extrapolated`, which marks the steps at
        which x lies beyond the baseline's range.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)
    >>> float(pairs.u.min()) == 1 / (x.sizes["time"] + 1)
    True
    """
    (x, y), dims, record = matched([x, y], dim, baseline)
    plan = plan_margins([x, y], dims, by, baseline, detrend, margins)
    outputs, parameters = declarations(Pairs._fields), along(dims) | plan.record | record
    if baseline is not None:
        outputs |= declarations(Extrapolation._fields)
        parameters["season_size"] = plan.training.season_size
    if plan.in_baseline is not None and plan.record["detrend"] == "auto":
        # The steps are judged with their trend, but the copula is fitted without it.
        outputs |= {
            OF_BASELINE + name: replace(SERIES[name], long_name=f"{SERIES[name].long_name}, to fit")
            for name in Pairs._fields
        }
    kernel = partial(observing.pairs_of, method=plan.method)
    pairs = each_cell("pairs", kernel, [x, y], dims, outputs, parameters, tables=plan.tables)
    if plan.in_baseline is not None:
        pairs.coords["in_baseline"] = (dims[-1], plan.in_baseline, {"long_name": "step lies in the baseline"})
    elif plan.tables:
        first, second = (table.array for table in plan.tables.values())
        return with_baseline(
            pairs, pseudo_observations(first, second, dims, by=by, detrend=detrend, margins=margins), dims
        )
    return pairs
