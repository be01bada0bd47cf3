"""Figures of the anomalies in one cell."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula._labels.arguments import Series
from dcopula._labels.calendars import Dim, date_dims
from dcopula.plot import style
from dcopula.plot.drawable import checked, just_along, require_values
from dcopula.plot.one_cell import ANOTHER, mark, one_cell
from dcopula.series.anomalies import standardize
from dcopula.series.margins.margin_keywords import Span

_COLOURS = {"x": "#333333", "y": style.GREEN}


def anomalies(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    flag: xr.DataArray | xr.Dataset | None = None,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """One cell's standardised anomalies over time, with the flagged steps marked on y.

    Parameters
    ----------
    x, y
        The cell's series, with their seasonal cycles.
    dim, by, baseline, detrend
        As for `pseudo_observations`.
    flag
        The cell's `flag`, or its result from `sweep`.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> air, water = x[:, 0, 0], y[:, 0, 0]
    >>> dc.plot.anomalies(air, water, flag=dc.sweep(air, water)).get_ylabel()
    'standardised anomaly'
    """
    series = _standardized(x, y, dim, by, baseline, detrend)
    second = just_along(series["y"], series["y"].dims[-1:], "y", "one series")
    time, marks = second.dims[0], np.zeros(second.size)
    if flag is not None:
        flag = flag if isinstance(flag, xr.DataArray) else checked(flag, ["flag"], "sweep", "flag").flag
        flag = just_along(flag, date_dims(flag) or [time], "flag", "one cell")
        if flag.size != second.size:
            raise ValueError(f"flag has {flag.size:,} steps, but x and y share {second.size:,}. Use theirs.")
        marks = flag.values

    ax, (steps, name) = style.axes(ax, (8.0, 3.0)), style.time_axis(second, time)
    ax.axhline(0, color=style.GREY, lw=0.5)
    for side, values in series.items():
        ax.plot(
            *style.broken_at_gaps(steps, values.values.ravel()),
            color=_COLOURS[side],
            lw=0.8,
            label=values.name,
        )
    mark(ax, steps, second.values, marks)
    ax.set(xlabel=name, ylabel="standardised anomaly", xmargin=0.01)
    style.legend_above(ax)
    return ax


def margins(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = False,
    bins: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Histograms of one cell's standardised anomalies, beside the standard normal density.

    Parameters
    ----------
    x, y, dim, by, baseline, detrend, ax
        As for `anomalies`.
    bins
        How many, over the range of both series.

    Examples
    --------
    >>> dc.plot.margins(x[:, 0, 0], y[:, 0, 0]).get_ylabel()
    'probability density'
    """
    series = _standardized(x, y, dim, by, baseline, detrend)
    least = min(-3.0, *(float(values.min()) for values in series.values()))
    most = max(3.0, *(float(values.max()) for values in series.values()))
    ax, score = style.axes(ax), np.linspace(least, most, 201)
    for side, values in series.items():
        density, edges = np.histogram(values.values, bins, (least, most), density=True)
        ax.stairs(density, edges, color=_COLOURS[side], lw=1.5, label=values.name)
    ax.plot(score, np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi), "--", color=style.GREY, label="normal")
    ax.set(xlabel="standardised anomaly", ylabel="probability density")
    style.legend_above(ax)
    return ax


def _standardized(
    x: Series, y: Series, dim: Dim, by: str | None, baseline: Span, detrend: bool
) -> dict[str, xr.DataArray]:
    """Both anomalies, each named as in a legend."""
    x, y, dims = one_cell(x, y, dim)
    spans = [baseline, baseline]
    if isinstance(baseline, list | tuple) and len(baseline) == 2 and np.ndim(baseline[0]):
        spans = list(baseline)  # a historical array for each
    found = {}
    for side, array, span in zip("xy", (x, y), spans, strict=True):
        anomaly = standardize(array, dims, by=by, baseline=span, detrend=detrend).compute()
        require_values(anomaly, f"the anomaly of {side}, which is constant or too short,", ANOTHER)
        found[side] = anomaly.rename(f"{side}: {name}" if (name := style.name_of(array)) else side)
    return found
