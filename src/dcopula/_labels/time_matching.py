"""Matches the steps of two inputs by calendar period."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcopula._labels.calendars import Timeline
from dcopula._labels.date_forms import dates_of
from dcopula._labels.lead_times import single_lead


def match_times(
    x: xr.DataArray, y: xr.DataArray, dim: Hashable, step: float | None = None
) -> tuple[np.ndarray, np.ndarray, dict[str, object]]:
    """The steps of x and of y that stand for the same periods, in x's order, and a record of that.

    A few dates cannot tell their own frequency, so where it is known, give it as the days of a `step`.
    """
    _require_equal_leads(x, y, dim)
    x_time = _timeline(x[dim], step)
    if _same_stamps(dates_of(x, dim), dates_of(y, dim)) and len(x_time.gaps()) == x.sizes[dim] - 1:
        x_steps = y_steps = np.arange(x.sizes[dim])
    else:
        y_time = _timeline(y[dim], step)
        for name, stamps, time in (("x", x[dim], x_time), ("y", y[dim], y_time)):
            if "bounds" in stamps.attrs | stamps.encoding and time.starts_late():
                raise ValueError(
                    f"{name} starts at {time.label(0)}, so it may be stamped at the end of each period. Only "
                    "the bounds of its time can tell: open its file with dc.open, which reads them."
                )
        x_steps, y_steps = _common_steps(x_time, y_time)
    record = {
        "common_span": x_time.span(x_steps),
        "x_steps_dropped": x.sizes[dim] - len(x_steps),
        "y_steps_dropped": y.sizes[dim] - len(y_steps),
    }
    return x_steps, y_steps, record


def _require_equal_leads(x: xr.DataArray, y: xr.DataArray, dim: Hashable) -> None:
    leads = {"x": single_lead(x, dim), "y": single_lead(y, dim)}
    for name, lead in leads.items():
        if lead and leads["x"] != leads["y"]:
            raise ValueError(
                f"{name} is a forecast that is dated by its start. Choose its {lead[0]} with dc.open's sel, "
                f'which dates it by when it is valid, or pair it by its start with .drop_vars("{lead[0]}").'
            )


def _timeline(stamps: xr.DataArray, step: float | None) -> Timeline:
    timeline = Timeline(stamps)
    if step is not None and not timeline.step < 0.75 * step:
        timeline.step = step
    return timeline


def _same_stamps(x: np.ndarray, y: np.ndarray) -> bool:
    # Dates of different calendars refuse to be compared.
    return getattr(x[0], "calendar", None) == getattr(y[0], "calendar", None) and np.array_equal(x, y)


def _common_steps(x: Timeline, y: Timeline) -> tuple[np.ndarray, np.ndarray]:
    if x.describe_step() != y.describe_step():
        coarser = {"year": "YS", "month": "MS"}.get(max(x, y, key=lambda time: time.step).period, "D")
        raise ValueError(
            f"x has {x.describe_step()} and y has {y.describe_step()}. Bring them to one frequency first, "
            f'for instance with .resample(time="{coarser}").mean().'
        )
    if x.period == "year" and _may_straddle_years(x, y):
        raise ValueError(
            f"x is stamped in month {x.month[0] % 12 + 1} of each year and y in month {y.month[0] % 12 + 1}, "
            "so which years belong together cannot be told. Stamp both alike, or label both by plain years."
        )
    x_periods, y_periods = x.periods(like=x), y.periods(like=x)
    for name, time, periods in (("x", x, x_periods), ("y", y, y_periods)):
        _, first, counts = np.unique(periods, return_index=True, return_counts=True)
        if repeated := [time.label(step) for step in first[counts > 1]]:
            more = f" and {len(repeated) - 3} more" if len(repeated) > 3 else ""
            raise ValueError(
                f"{name} has several steps in {', '.join(repeated[:3])}{more}. Keep one of each."
            )
    _, x_steps, y_steps = np.intersect1d(x_periods, y_periods, assume_unique=True, return_indices=True)
    if not len(x_steps):
        spans = [time.span(np.arange(len(time.month))) for time in (x, y)]
        overlap = x.month.min() <= y.month.max() and y.month.min() <= x.month.max()
        raise ValueError(
            f"x covers {spans[0]} and y covers {spans[1]}: they have no step in common."
            + " If they stamp the same periods on different days, shift the dates of one." * bool(overlap)
        )
    order = np.argsort(x_steps)
    return x_steps[order], y_steps[order]


def _may_straddle_years(x: Timeline, y: Timeline) -> bool:
    """As one winter does that is stamped in December here and in January there."""
    days = [time.day_of_year[0] / time.days_in_year for time in (x, y)]
    whole_years = any(day == 0 or day > 0.99 for day in days)
    return not whole_years and abs(days[0] - days[1]) > 0.55
