"""What each cell's record covers, as the variables of a model, and finding them in one again."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcopula._labels.declaration import Declaration
from dcopula.series.margins.kernels.learning import FEWEST_IN_SEASON
from dcopula.series.margins.margin_keywords import Plan
from dcopula.series.model.kernels.coverage import STRETCHES, Dates

MONTH = "month_of_year"
VARIABLES = {
    "months_seen": Declaration("the cell has steps in this month", "bool", dims=(MONTH,)),
    "month_least": Declaration("least value in the month", "float32", dims=("margin", MONTH)),
    "month_greatest": Declaration("greatest value in the month", "float32", dims=("margin", MONTH)),
    "record_span": Declaration("scaled time of the cell's first and last step", dims=("edge",)),
    "record_shares": Declaration("share of the cell's steps in each stretch", "float32", dims=("stretch",)),
}

_SIZES = {MONTH: 12, "stretch": STRETCHES, "edge": 2}


def coordinates() -> dict[str, xr.Variable]:
    return {
        MONTH: xr.Variable(MONTH, np.arange(1, 13), {"long_name": "month of the year"}),
        "stretch": xr.Variable("stretch", np.arange(STRETCHES), {"long_name": "part of a cell's record"}),
    }


def dates_of(plan: Plan, of_runs: bool) -> Dates:
    steps, dates = plan.learnt_steps, plan.learnt_steps.timeline
    if dates is None:
        return Dates(steps.spread(0), 0)
    # Runs and yearly steps are no sign that the other months went unobserved.
    fewest = FEWEST_IN_SEASON if plan.has_seasons else int(not of_runs and dates.period != "year")
    return Dates(steps.spread(dates.month % 12), fewest)


def own_dims(model: xr.Dataset) -> dict[str, list[Hashable]]:
    """Those of the variables that the model has, each with its own dimensions."""
    found: dict[str, list[Hashable]] = {
        name: list(own.dims) for name, own in VARIABLES.items() if name in model
    }
    for name, dims in found.items():
        if cut := [dim for dim in _SIZES if dim in dims and model[name].sizes.get(dim) != _SIZES[dim]]:
            raise ValueError(f"The model's {name} is not whole: nothing may be selected along {cut[0]}.")
    return found
