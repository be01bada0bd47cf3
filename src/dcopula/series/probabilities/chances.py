"""How likely an event in physical units is under a trained model, and draws from that model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dcopula._labels.arguments import between, whole_number
from dcopula._labels.declaration import Declaration
from dcopula._numerics.batches import Results
from dcopula.series.cellwise import Table, each_cell
from dcopula.series.model.checking import ModelLike
from dcopula.series.model.climates import Climate
from dcopula.series.model.month_lists import Months
from dcopula.series.probabilities.conditions import stated
from dcopula.series.probabilities.kernels import event_batches
from dcopula.series.series_variables import ANSWERS, CAVEATS

_ENDS = {"low": "lower", "high": "upper"}


def probability(
    model: ModelLike,
    event: Mapping[str, Any],
    given: Mapping[str, Any] | None = None,
    months: Months = None,
    year: int | None = None,
    interval: float | None = None,
) -> xr.Dataset:
    """How likely an event is in one step, such as a day that is over 30 °C and dry, and how often it comes.

    It is the mean over the months asked for and the years trained on, so where the event is common it
    matches a count.

    Parameters
    ----------
    model
        As `train` gives it, or the path that it was written to.
    event
        Some or all of the model's variables, each with an `above`, a `below`, or a list of both. All must
        hold. A variable goes by the model's name for it, or by the one that its array had.
    given
        Conditions on other variables, which make the probability a conditional one. A bare value, such as
        "35 degC", stands for exactly that value.
    months
        From 1 to 12, or text such as "JJA" or "jun-aug". By default, all that each cell has.
    year
        Take this year's climate, which differs from the others' where the model has a trend. A model of
        `runs` refuses it, and so does a named margin without ``detrend=True``.
    interval
        A level such as 0.9, for a model that was trained with `replicates`.

    Returns
    -------
    xarray.Dataset
        `probability`. Without `given`, also `lmf`, how many times likelier the event is than with independent
        anomalies; and `return_period`, in years, which is 1 over the number of such steps that a year is
        expected to have. With `interval`, each has its `<name>_low` and `<name>_high`. `extrapolated` marks
        the cells in which a threshold lies beyond the record of those months, on either side, and `status`
        says why a cell has NaN.

    Examples
    --------
    >>> model = dc.train({"air": x, "water": y})
    >>> hot_and_dry = {"air": dc.above("-2 degC"), "water": dc.below(quantile=0.2)}
    >>> round(float(dc.probability(model, hot_and_dry, months=7).return_period.median()))
    18
    >>> dry = dc.probability(model, {"water": dc.below(quantile=0.2)}, given={"air": "-2 degC"}, months=7)
    >>> round(float(dry.probability.mean()), 1)
    0.4
    """
    interval = checked_interval(interval)
    climate = Climate.of(model, "the model", with_replicates=interval is not None)
    chosen = climate.checked_months(months)
    asked = stated("event", event, climate, chosen)
    condition = None if given is None else stated("given", given, climate, chosen)
    used = [k for each in (asked, condition) if each for k, limits in enumerate(each.limits) if limits]
    year = climate.checked_year(year, used)
    for place, variable in enumerate(climate.variables):
        if condition and condition.limits[place] and asked.limits[place]:
            raise ValueError(
                f"{variable.describe()} is both in event and in given. Put each variable in one of them; "
                "for a range, give it both an above and a below."
            )

    kernel = partial(
        event_batches.probability,
        event=asked.limits,
        condition=condition and condition.limits,
        period=climate.period(chosen, months is not None, year),
        interval=interval,
    )
    record = {"event": asked.text, "given": condition and condition.text, "year": year, "interval": interval}
    found = ask_each_cell(
        "probability",
        kernel,
        climate,
        climate.model.tables | asked.tables | (condition.tables if condition else {}),
        answers(["probability"] if condition else ["probability", "lmf", "return_period"], interval),
        climate.model.record | climate.model.steps_record | months_record(climate, chosen) | record,
    )
    for name in found.data_vars:
        if str(name).startswith("return_period"):
            found.variables[name].attrs["units"] = "year"
    return found


def sample(
    model: ModelLike,
    n: int,
    month: Months = None,
    seed: int = 0,
    *,
    year: int | None = None,
) -> xr.Dataset:
    """Independent draws of every variable of a trained model, in its own units.

    Each draw is one step, at a random date among those trained on, so counting them gives `probability`.
    Cells with like records have the same dates, but each has its own random numbers: a map of one draw is no
    weather map.

    Parameters
    ----------
    model
        As `train` gives it, or the path that it was written to.
    n
        How many draws.
    month
        One or several, as for `probability`. By default, all that each cell has.
    seed
        The same seed gives a cell the same draws, whatever the chunks and the other cells.
    year
        Take this year's climate.

    Returns
    -------
    xarray.Dataset
        The model's variables along `draw`, and the `status` that says why a cell has NaN. If there are
        seasons, the coordinate `month` tells that of each cell's draws.

    Examples
    --------
    >>> draws = dc.sample(dc.train({"air": x, "water": y}), 1000, month=7)
    >>> draws.air.dims, round(float(draws.air.mean()))
    (('lat', 'lon', 'draw'), 270)
    """
    n, seed, climate = whole_number("n", n, 1), whole_number("seed", seed, 0), Climate.of(model, "the model")
    names = [each.name for each in climate.variables]
    if taken := [name for name in names if name in ("draw", "month", "status")]:
        raise ValueError(
            f"The result needs the name {taken[0]!r} for itself. Train with another name for that variable."
        )
    chosen, year = climate.checked_months(month, "month"), climate.checked_year(year, range(len(names)))
    period = climate.period(chosen, month is not None, year, every_day=True)
    outputs = {name: Declaration(f"random draw of {name}", dims=("draw",)) for name in names}
    if climate.has_seasons:
        outputs["month"] = Declaration("month of the year", "int8", dims=("draw",))
    record = climate.model.record | climate.model.steps_record | months_record(climate, chosen)
    found = ask_each_cell(
        "sample",
        partial(event_batches.sample, period=period, count=n, names=names, seed=seed),
        climate,
        climate.model.tables,
        outputs | {"status": CAVEATS["status"]},
        record | {"seed": seed, "year": year},
        {"draw": xr.Variable("draw", np.arange(n), {"long_name": "number of the draw"})},
    )
    for each in climate.variables:
        found.variables[each.name].attrs["units"] = each.units or "1"
        if each.standard_name:
            found.variables[each.name].attrs["standard_name"] = each.standard_name
    return found.set_coords("month") if climate.has_seasons else found


def checked_interval(interval: float | None) -> float | None:
    return None if interval is None else between("interval", interval, 0, 1)


def months_record(climate: Climate, months: np.ndarray) -> dict[str, object]:
    return {"months": " ".join(map(str, months + 1))} if climate.has_seasons else {}


def answers(names: Sequence[str], interval: float | None) -> dict[str, Declaration]:
    """The declarations of these results, of the ends of any interval around each, and of their caveats."""
    found = {}
    for name in names:
        found[name] = own = ANSWERS[name]
        for end, word in _ENDS.items() if interval else ():
            meaning = f"{own.long_name}, {word} end of the {100 * (interval or 0):g}% interval"
            found[f"{name}_{end}"] = replace(own, long_name=meaning)
    return found | CAVEATS


def ask_each_cell(
    label: str,
    kernel: Callable[..., Results],
    climate: Climate,
    tables: Mapping[str, Table],
    outputs: Mapping[str, Declaration],
    record: Mapping[str, object],
    new_coords: Mapping[str, xr.Variable] | None = None,
) -> xr.Dataset:
    """`each_cell` for a kernel that has tables and no series. It records what is not None."""
    return each_cell(
        label,
        kernel,
        [xr.DataArray(0.0)],
        [],
        outputs,
        {name: value for name, value in record.items() if value is not None},
        lead=climate.model.cells,
        new_coords=new_coords,
        tables=tables,
    )
