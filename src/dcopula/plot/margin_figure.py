"""A trained margin over its data."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from dcopula.plot import style
from dcopula.plot.drawable import Result
from dcopula.plot.one_cell import draw_points, month_names, months_of
from dcopula.plot.trained_cell import TrainedCell, axis_label
from dcopula.series.model.month_lists import Months


def trained_margin(
    model: Result,
    data: xr.DataArray,
    variable: str | None = None,
    *,
    months: Months = None,
    bins: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """How a model has one cell's variable distributed, over the data, in its own units.

    For each month the figure shows the model's median, and the bands that should hold 50% and 90% of the
    points. With `months`, or for a model without seasons, it shows the model's density over a histogram.
    Both are for all the years trained on together, and come from `sample`.

    Parameters
    ----------
    model
        The cell's, as `train` gives it.
    data
        The cell's series of the variable.
    variable
        Its name in the model. By default that of `data`.
    months
        Such as 7 or "JJA".
    bins
        Of the histogram.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> air, water = x[:, 0, 0], y[:, 0, 0]
    >>> model = dc.train(air, water)
    >>> dc.plot.trained_margin(model, air).get_ylabel()
    'air (K)'
    >>> dc.plot.trained_margin(model, air, months=7).get_ylabel()
    'probability density'
    """
    cell = TrainedCell.of(model)
    chosen = cell.variable(variable or getattr(data, "name", None))
    observed, drawn = cell.observed(data, chosen, months, "data"), cell.draws(months)[chosen.name]
    ax = style.axes(ax)
    if months is None and "month" in drawn.coords:
        _through_the_year(ax, observed, drawn)
        ax.set_ylabel(axis_label(chosen))
    else:
        _densities(ax, observed.values[observed.notnull().values], drawn.values, bins)
        ax.set(xlabel=axis_label(chosen), ylabel="probability density")
    style.legend_above(ax)
    return ax


def _through_the_year(ax: Axes, observed: xr.DataArray, drawn: xr.DataArray) -> None:
    month = months_of(observed, "data").broadcast_like(observed).values.ravel()
    # Each month's points lie side by side in the order of time, so that a trend shows as a slope.
    draw_points(ax, month + np.linspace(-0.35, 0.35, len(month)), observed.values.ravel(), "data")
    levels = drawn.groupby("month").quantile([0.05, 0.25, 0.5, 0.75, 0.95]).transpose("quantile", "month")
    months, (least, low, median, high, most) = levels.month.values, levels.values
    for bottom, top, alpha, share in ((least, most, 0.2, "90%"), (low, high, 0.35, "50%")):
        bars = ax.bar(
            months, top - bottom, 0.84, bottom, color=style.BLUE, alpha=alpha, label=f"model: {share}"
        )
        for bar in bars:
            bar.sticky_edges.y.clear()  # or the axis could end at a band's foot
    ax.hlines(median, months - 0.42, months + 0.42, "black", lw=1.4, label="median")
    ax.set_xticks(months, month_names(months))
    ax.margins(x=0.02)


def _densities(ax: Axes, observed: np.ndarray, drawn: np.ndarray, bins: int) -> None:
    edges = np.histogram_bin_edges([*observed, *np.quantile(drawn, [0.001, 0.999])], bins)
    data, model = (np.histogram(each, edges)[0] / len(each) / np.diff(edges) for each in (observed, drawn))
    ax.stairs(data, edges, fill=True, color=style.MISSING, label="data")
    ax.stairs(model, edges, color=style.BLUE, lw=1.6, label="model")
    # Dry days would leave the rest of the figure flat.
    if model.max() > 5 * np.sort(model)[-2:][0]:
        ax.set_yscale("log")
