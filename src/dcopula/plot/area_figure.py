"""The flagged area over time."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from dcopula._labels.calendars import date_dims
from dcopula.plot import style
from dcopula.plot.drawable import Result, checked, just_along, require_values
from dcopula.series.events import areas


def flagged_area(result: Result | xr.DataArray, *, ax: Axes | None = None) -> Axes:
    """The share of the area that is flagged at each step: high above the axis, and low below it.

    Parameters
    ----------
    result
        As `sweep` or `dc.flagged_area` gives it, or a `flag`.
    ax
        By default, those of a new figure.

    Examples
    --------
    >>> dc.plot.flagged_area(dc.sweep(x, y)).get_ylabel()
    'flagged area (%)'
    """
    if isinstance(result, xr.Dataset) and {"low", "high"} <= set(result.data_vars):
        area = result
    elif isinstance(result, xr.DataArray):
        if result.attrs.get("flag_meanings") != "low ordinary high":
            raise TypeError(f"result must be what sweep gives, or its flag, not the variable {result.name}.")
        area = areas.flagged_area(result)
    else:
        area = areas.flagged_area(checked(result, ["flag"], "sweep", stored_flags=True))
    time = (date_dims(area) or str(area.attrs.get("dim", "time")).split())[-1]
    area = just_along(area, [time], "the result", "one series").compute()
    require_values(area.low, "flag", "The result's status says why.")

    ax, (steps, name) = style.axes(ax, (8.0, 3.0)), style.time_axis(area, time)
    for sign in (1, -1):
        side, colour, _ = style.FLAGS[sign]
        shares = style.broken_at_gaps(steps, 100 * sign * area[side].values)
        # The outline keeps a step visible that is narrower than a pixel.
        ax.fill_between(*shares, step="mid", color=colour, lw=0.3, label=side)
    weights = "cells" if area.attrs.get("weights") == "equal" else "area"
    ax.set(xlabel=name, ylabel=f"flagged {weights} (%)", xmargin=0)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{abs(share):g}"))
    style.legend_above(ax)
    return ax
