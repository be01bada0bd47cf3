"""How many runs a year a model has, counted among those that it was fitted to."""

from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr

from dcopula._labels.calendars import Timeline
from dcopula._labels.results import declared
from dcopula._labels.steps import Steps
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.margins.margin_keywords import RUNS_PER_YEAR, YEARS_OBSERVED, Plan
from dcopula.series.series_variables import SERIES

# Dates are a whole record if this share of them follow the one before, and else those of the runs alone.
_UNBROKEN = 0.9


def learnt_from(plan: Plan, inputs: Sequence[xr.DataArray], time: Hashable) -> list[xr.DataArray]:
    """Those of the series that have the time observed, at the steps that are learnt from."""
    arrays = [table.array for table in plan.tables.values()] or inputs
    inside = {} if plan.in_baseline is None else {time: np.flatnonzero(plan.in_baseline)}
    return [array.isel(inside) for array in arrays if YEARS_OBSERVED in array.coords]


def with_own_rate(
    model: xr.Dataset, parts: Parts, fitted: Sequence[xr.DataArray], dims: list[Hashable]
) -> xr.Dataset:
    """If the series that were `fitted` are runs, with the rate of those: a selection changes it."""
    runs = next((array for array in fitted if YEARS_OBSERVED in array.coords), None)
    if runs is None or (dates := Steps(runs, dims).timeline) is None:
        return model
    total = runs.coords.variables[YEARS_OBSERVED].set_dims(dict(runs.sizes))
    first, last = _unbroken_stretches(dates)
    between = total.isel({dims[-1]: last}).astype(float) - total.isel({dims[-1]: first})
    # The first step of a stretch has no total before it, and counts as the others do on average.
    years = between.sum(dims) * len(dates.month) / max(len(dates.month) - len(first), 1)
    rate = model.variables["n"].sum([parts.dim] * parts.separate) / years.where(years > 0)
    model.coords[RUNS_PER_YEAR] = declared(SERIES[RUNS_PER_YEAR], rate.dims, rate.data)
    model.variables[RUNS_PER_YEAR].attrs["units"] = "year-1"
    return model


def _unbroken_stretches(dates: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last step of each. Only whole years that were selected away part them."""
    order, step = dates.order(), dates.step / 365.25
    years = np.diff(dates.years[order])
    is_whole = (years < 1.5 * step).sum() > _UNBROKEN * len(years)
    breaks = np.flatnonzero(is_whole & (years > 1.5 * max(step, 1.0)))
    return order[np.append(0, breaks + 1)], order[np.append(breaks, -1)]
