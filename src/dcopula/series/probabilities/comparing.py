"""How an event's probability differs between two trained models, and why."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import describe_step
from dcopula._labels.units import Conversion, conversion
from dcopula.series.dependence.stored_vines import with_drivers_as
from dcopula.series.model.checking import RUNS_PER_YEAR, ModelLike, open_model
from dcopula.series.model.climates import Climate
from dcopula.series.model.month_lists import Months
from dcopula.series.probabilities.chances import answers, ask_each_cell, checked_interval, months_record
from dcopula.series.probabilities.conditions import by_variable, stated
from dcopula.series.probabilities.kernels import attribution


def compare(
    first: ModelLike,
    second: ModelLike,
    event: Mapping[str, Any],
    months: Months = None,
    interval: float | None = None,
) -> xr.Dataset:
    """An event's probability under two models, with the change split among the margins and the dependence.

    The models may be of an early and a late period, or of observations and a simulation.

    Parameters
    ----------
    first, second
        As `train` gives them, or the paths that they were written to. They need the same variables, grid and
        frequency. Their units may differ, if the thresholds say their own.
    event
        As for `probability`. A quantile is that of the first model's mean climate at each time of year, and
        is then the same value for both.
    months
        As for `probability`. By default, all that a cell has in both models.
    interval
        A level such as 0.9, for models that were both trained with `replicates`.

    Returns
    -------
    xarray.Dataset
        The probabilities `first` and `second`, and their `ratio`, second over first. `contribution` splits
        second − first along `cause`, which has each variable's name, for its margin, and "dependence". With
        `interval`, each has its `<name>_low` and `<name>_high`. `extrapolated` and `status` are as for
        `probability`.

    Examples
    --------
    >>> early, late = (dc.train({"air": air, "water": y}) for air in (x, x + 1))
    >>> change = dc.compare(early, late, {"air": dc.above(quantile=0.9), "water": dc.below(quantile=0.1)})
    >>> round(float(change.ratio.mean()))
    3
    >>> change.contribution.mean(["lat", "lon"]).idxmax().item()
    'air'
    """
    interval = checked_interval(interval)
    ours = Climate.of(first, "the first model", interval is not None)
    second = with_drivers_as(open_model(second), [each.name for each in ours.variables])
    theirs = Climate.of(second, "the second model", interval is not None, beside=ours)
    _require_alike(ours, theirs)
    chosen, other = ours.checked_months(months), theirs.checked_months(months)
    if ours.has_seasons and not np.array_equal(chosen, other):
        raise ValueError(
            f"The first model has the months {listing(chosen + 1)}, and the second has {listing(other + 1)}. "
            "Name some that both have with months."
        )
    periods = ours.period(chosen, months is not None, None), theirs.period(other, months is not None, None)
    if len(periods[0].nodes[0].month) != len(periods[1].nodes[0].month):
        raise ValueError("The models have different times of year or of day. Train both on the same ones.")

    conversions = _conversions(ours, theirs, event)
    # The second model's arrays may have had other names.
    renamed = {ours.variables[place].name: listed for place, _, listed in by_variable("event", event, ours)}
    asked = stated("event", event, ours, chosen), stated("event", renamed, theirs, other)
    tables = {
        prefix + name: table
        for prefix, climate, own in zip(attribution.PREFIXES, (ours, theirs), asked, strict=True)
        for name, table in (climate.model.tables | own.tables).items()
    }
    causes = np.array([*(each.name for each in ours.variables), "dependence"])
    record = {
        f"{which}_{name.removeprefix('model_')}": value
        for which, climate in (("first", ours), ("second", theirs))
        for name, value in climate.model.record.items()
    }
    record["variables"] = ours.training.describe_variables()
    found = ask_each_cell(
        "compare",
        partial(
            attribution.compare,
            event=asked[0].limits,
            periods=periods,
            conversions=conversions,
            interval=interval,
        ),
        ours,
        tables,
        answers(["first", "second", "ratio", "contribution"], interval),
        record | months_record(ours, chosen) | {"event": asked[0].text, "interval": interval},
        {"cause": xr.Variable("cause", causes, {"long_name": "a variable's margin, or the dependence"})},
    )
    # It would be the first model's alone.
    return found.drop_vars(RUNS_PER_YEAR, errors="ignore")


def _require_alike(ours: Climate, theirs: Climate) -> None:
    sources = [[each.source for each in climate.variables] for climate in (ours, theirs)]
    swapped = any(a != b and b is not None and b in sources[0] for a, b in zip(*sources, strict=False))
    if swapped or [each.name for each in ours.variables] != [each.name for each in theirs.variables]:
        raise ValueError(
            f"The first model has the variables {ours.training.describe_variables()}, and the second has "
            f"{theirs.training.describe_variables()}. Train both with the same names, in the same order."
        )
    steps = [
        "runs"
        if climate.is_of_runs
        else describe_step(climate.training.step)
        if climate.training.step
        else "steps without dates"
        for climate in (ours, theirs)
    ]
    if steps[0] != steps[1] and "steps without dates" not in steps:
        raise ValueError(
            f"The first model has {steps[0]}, and the second has {steps[1]}. Train both at one frequency."
        )
    if ours.training.calendar.by != theirs.training.calendar.by:
        raise ValueError(
            f"The first model has the seasons by={ours.training.calendar.by!r}, and the second has "
            f"by={theirs.training.calendar.by!r}. Train both with the same."
        )


def _conversions(ours: Climate, theirs: Climate, event: Mapping[str, Any]) -> list[Conversion]:
    """From each variable's units in the first model to those in the second."""
    found = [Conversion()] * len(ours.variables)
    for place, name, conditions in by_variable("event", event, ours):
        source, target = ours.variables[place].units, theirs.variables[place].units
        difference = ours.variables[place].difference
        convert = conversion(source, target, difference) if source and target else Conversion()
        differing = f"{name} has the units {source} in the first model and {target} in the second"
        if convert is None:
            raise ValueError(f"{differing}, which do not convert. Train both in the same units.")
        if convert != Conversion() and any(c.quantile is None and c.units is None for c in conditions):
            raise ValueError(f'{differing}, so its threshold must say its own, as "1 {source}" does.')
        found[place] = convert
    return found
