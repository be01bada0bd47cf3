"""Matches the steps of two inputs by calendar period."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcopula._labels.calendars import Timeline


def match_times(
    x: xr.DataArray, y: xr.DataArray, dim: Hashable, step: float | None = None
) -> tuple[np.ndarray, np.ndarray, dict[str, object]]:
    """The steps of x and of y that stand for the same periods, in x's order, and a record of that.

    A few dates cannot tell their own frequency, so where it is known, give it as the days of a `step`.
    """
    x_time = _timeline(x[dim], step)
    if _same_stamps(x[dim].values, y[dim].values) and x.indexes[dim].is_unique:
        x_steps = y_steps = np.arange(x.sizes[dim])
    else:
        x_steps, y_steps = _common_steps(x_time, _timeline(y[dim], step))
    record = {
        "common_span": x_time.span(x_steps),
        "x_steps_dropped": x.sizes[dim] - len(x_steps),
        "y_steps_dropped": y.sizes[dim] - len(y_steps),
    }
    return x_steps, y_steps, record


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
        raise ValueError(
            f"x has {x.describe_step()} and y has {y.describe_step()}. Bring them to one frequency first, "
            'for instance with .resample(time="MS").mean().'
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
        raise ValueError(f"x covers {spans[0]} and y covers {spans[1]}: they have no step in common.")
    order = np.argsort(x_steps)
    return x_steps[order], y_steps[order]
