"""Events as users state them: conditions on variables, in their own units."""

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from dcopula._labels.arguments import as_array, between, finite_numbers, listing, one_of
from dcopula._labels.calendars import date_dims
from dcopula._labels.grid_matching import on_grid_of, require_same_point
from dcopula._labels.places import role
from dcopula._labels.units import conversion, number_and_units
from dcopula.series.cellwise import Table
from dcopula.series.margins.training_record import Variable
from dcopula.series.model.climates import Climate
from dcopula.series.probabilities.kernels.event_limits import Limits, Threshold

#: A number in the model's units, text with units, a list of numbers, or a DataArray.
Value: TypeAlias = float | str | ArrayLike | xr.DataArray

_SIGNS = {("low", False): ">", ("low", True): ">=", ("high", True): "<=", ("high", False): "<"}
_SIGNS |= {("exact", True): "="}
# A list of thresholds lies along the variable's name and then one of these.
_DIMENSIONS = {"low": "above", "high": "below", "exact": "at"}


@dataclass(frozen=True, eq=False, repr=False)
class Condition:
    """What `above` and `below` give."""

    #: Whether the threshold is the variable's "low" limit, its "high" limit, or its "exact" value.
    limit: str
    #: Whether the threshold itself meets the condition.
    inclusive: bool
    #: A number, a list of them or a DataArray, with its units if it has any; or else a quantile.
    value: float | np.ndarray | xr.DataArray | None = None
    units: str | None = None
    quantile: float | None = None

    def __repr__(self) -> str:
        if self.quantile is not None:
            threshold = f"quantile {self.quantile:g}"
        elif isinstance(self.value, xr.DataArray) and (self.value.ndim or self.value.chunks is not None):
            threshold = f"the array {self.value.name}" if self.value.name else "an array"
        else:
            threshold = listing(f"{each:.10g}" for each in np.ravel(np.asarray(self.value)))
            threshold += f" {self.units}" if self.units else ""
        return f"{_SIGNS[self.limit, self.inclusive]} {threshold}"


def above(value: Value | None = None, *, quantile: float | None = None, inclusive: bool = False) -> Condition:
    """The condition that a variable is greater than a threshold, for `probability` and `compare`.

    Parameters
    ----------
    value
        Text with units, such as "30 degC" or "1 mm/day", which is converted to the model's; or a number in
        the model's units. A list of numbers gives an answer for each. A DataArray gives each cell its own,
        and each month if it has the dimension `month`; its attribute `units` counts.
    quantile
        Instead of a value, this quantile of the variable at each step's own time of year and date.
    inclusive
        Whether the threshold itself counts. That matters for dry days, counts and rounded values.

    Examples
    --------
    >>> {"tas": dc.above("30 degC"), "wind": dc.above(quantile=0.9)}
    {'tas': > 30 degC, 'wind': > quantile 0.9}
    """
    return _condition("above", "low", value, quantile, inclusive)


def below(value: Value | None = None, *, quantile: float | None = None, inclusive: bool = True) -> Condition:
    """The condition that a variable is no greater than a threshold, for `probability` and `compare`.

    Parameters
    ----------
    value, quantile, inclusive
        As for `above`. By default the threshold itself counts, so ``below(0)`` is a day without rain.

    Examples
    --------
    >>> dc.below("1 mm/day"), dc.below("1 mm/day", inclusive=False)
    (<= 1 mm/day, < 1 mm/day)
    """
    return _condition("below", "high", value, quantile, inclusive)


class Stated(NamedTuple):
    """An event, or what is given, once it is checked against a model."""

    #: For each of the model's variables.
    limits: tuple[Limits | None, ...]
    #: The thresholds in the model's units, under the names that the limits have for them.
    tables: dict[str, Table]
    #: As a result records it.
    text: str


def stated(argument: str, conditions: Any, climate: Climate, months: np.ndarray) -> Stated:
    """The `argument` "event" or "given", for these `months` from 0. Only the latter may have bare values."""
    limits: list[Limits | None] = [None] * len(climate.variables)
    tables, texts = {}, []
    for place, name, listed in by_variable(argument, conditions, climate):
        thresholds = {}
        _require_room(argument, name, listed, climate.variables[place], climate.name)
        for condition in listed:
            table = f"{argument} {place} {condition.limit}"
            thresholds[condition.limit] = Threshold(table, condition.quantile, condition.inclusive)
            texts.append(f"{name} {condition}")
            if condition.quantile is None:
                values = _in_units_of(climate.variables[place], condition, name, climate.name)
                tables[table] = _on_cells(values, f"the threshold of {name}", climate, months)
        limits[place] = Limits(**thresholds)
    return Stated(tuple(limits), tables, " and ".join(texts))


def by_variable(argument: str, conditions: Any, climate: Climate) -> list[tuple[int, str, list[Condition]]]:
    """Each variable's place in the model, the name that it was given by, and its conditions."""
    example = f'{{"{climate.variables[0].name}": dc.above(quantile=0.9)}}'
    if not isinstance(conditions, Mapping):
        raise TypeError(
            f"{argument} must map variables to conditions, such as {example}, "
            f"not {type(conditions).__name__}."
        )
    if not conditions:
        raise ValueError(f"{argument} is empty. Give at least one condition, such as {example}.")
    found = [
        (_place(argument, str(name), climate), str(name), _listed(argument, str(name), given))
        for name, given in conditions.items()
    ]
    if len({place for place, _, _ in found}) < len(found):
        raise ValueError(f"{argument} has one variable under two names: {listing(conditions)}. Use one.")
    return sorted(found, key=lambda each: each[0])


def _condition(function: str, limit: str, value: Any, quantile: float | None, inclusive: bool) -> Condition:
    inclusive = bool(one_of("inclusive", inclusive, (False, True)))
    if (value is None) == (quantile is None):
        raise TypeError(f'{function} takes either a value, such as "30 degC", or quantile=0.9 and its like.')
    if quantile is not None:
        return Condition(limit, inclusive, quantile=between("quantile", quantile, 0, 1))
    if isinstance(value, xr.DataArray):
        units = value.attrs.get("units")
        return Condition(limit, inclusive, as_array("value", value), str(units) if units else None)
    if isinstance(value, str):
        if not (parts := number_and_units(value)) or not np.isfinite(parts[0]):
            raise ValueError(f'value must be a number and then its units, such as "30 degC", not {value!r}.')
        return Condition(limit, inclusive, *parts)
    if hasattr(value, "magnitude"):  # a quantity of Pint's, whose units NumPy would drop
        return Condition(limit, inclusive, _numbers(value.magnitude), f"{value.units:D}")
    return Condition(limit, inclusive, _numbers(value))


def _numbers(value: Any) -> float | np.ndarray:
    if np.ndim(value):
        return finite_numbers("value", value)
    number = value.item() if isinstance(value, np.ndarray) else value
    if isinstance(number, bool) or not isinstance(number, numbers.Real) or not np.isfinite(float(number)):
        raise ValueError(f"value must be a finite number, text with units or a DataArray, not {value!r}.")
    return float(number)


def _place(argument: str, name: str, climate: Climate) -> int:
    """By the model's name for a variable, or else by the one that its array had."""
    for names in ([each.name for each in climate.variables], [each.source for each in climate.variables]):
        if names.count(name) == 1:
            return names.index(name)
    known = climate.training.describe_variables()
    raise ValueError(f"{argument} has the variable {name!r}, but {climate.name} has {known}.")


def _listed(argument: str, name: str, given: Any) -> list[Condition]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if not any(isinstance(each, Condition) for each in listed):
        if argument == "given" and given is not None:
            return [_condition("given", "exact", given, None, True)]
        raise TypeError(
            f"{argument} must say which side of a threshold {name} is on: wrap it in dc.above or dc.below."
        )
    if len({each.limit for each in listed if isinstance(each, Condition)}) < len(listed):
        raise ValueError(
            f"{argument} may have one dc.above and one dc.below for {name}, but has {listing(listed)}."
        )
    return listed


def _require_room(argument: str, name: str, listed: list[Condition], variable: Variable, whose: str) -> None:
    """Refuse a range between two numbers, or between two quantiles, that holds no value."""
    if len(listed) < 2:
        return
    sides = sorted(listed, key=lambda each: each.limit != "low")
    ends = [each.quantile for each in sides if each.quantile is not None] or [
        float(_in_units_of(variable, each, name, whose)) for each in sides if isinstance(each.value, float)
    ]
    if len(ends) == 2 and (ends[0] > ends[1] or (ends[0] == ends[1] and not all(c.inclusive for c in sides))):
        raise ValueError(
            f"{argument} has {name} {sides[0]} and {sides[1]}, which no value meets. For a range, swap the "
            "thresholds; for values outside one, add the probabilities of the two sides."
        )


def _in_units_of(variable: Variable, condition: Condition, name: str, whose: str) -> xr.DataArray:
    value = condition.value
    if isinstance(value, np.ndarray):
        dim = f"{name}_{_DIMENSIONS[condition.limit]}"
        labels = {"long_name": f"threshold of {name}", "units": condition.units or variable.units or "1"}
        value = xr.DataArray(value, {dim: (dim, value, labels)}, dim)
    values = (value if isinstance(value, xr.DataArray) else xr.DataArray(value)).astype(float)
    if isinstance(value, xr.DataArray):
        values.encoding = value.encoding
    if condition.units is None:
        return values
    if variable.days_in_step and (to_days := conversion(condition.units, "day")):
        return values.copy(data=to_days(values.data) / variable.days_in_step)
    convert = conversion(condition.units, variable.units, variable.difference) if variable.units else None
    # An array may just have kept the attributes of what it was made from, such as the model's theta.
    if (
        not convert
        and isinstance(condition.value, xr.DataArray)
        and (condition.units == "1" or not variable.units)
    ):
        return values
    if variable.units is None:
        raise ValueError(
            f"The threshold of {name} is in {condition.units}, but {whose} does not know its units. "
            "Give a plain number, or train on an array that has the attribute units."
        )
    if convert is None:
        raise ValueError(
            f"The threshold of {name} has the units {condition.units}, which do not convert to "
            f"{variable.units}, those of {whose}. Give it in such units, or as a plain number in those."
        )
    return values.copy(data=convert(values.data))


def _on_cells(values: xr.DataArray, name: str, climate: Climate, months: np.ndarray) -> Table:
    """With all twelve months as a dimension of its own, if it has any."""
    cells, own = climate.model.cells, list[Hashable]()
    dated = [*date_dims(values), *({"time", "dayofyear", "season"} & set(values.dims))]
    if dated := [dim for dim in dated if dim not in cells.dims]:
        raise ValueError(
            f"The dimension {dated[0]} of {name} is one of time, but a threshold may change only with the "
            "cell and the month. Select one value, or give it the dimension month."
        )
    if "month" in values.dims:
        labels = values.month.values.tolist() if "month" in values.coords else []
        if not climate.has_seasons or not set((months + 1).tolist()) <= set(labels):
            wanted = f"the labels {listing(months + 1)}" if climate.has_seasons else "a model with seasons"
            raise ValueError(f"The dimension month of {name} needs {wanted}.")
        places = [labels.index(month) if month in labels else 0 for month in range(1, 13)]
        own.append("month of the threshold")
        values = values.isel(month=places).drop_vars("month").rename(month=own[0])
    require_same_point([cells], values, (climate.name, name))
    values = on_grid_of(cells, values, (climate.name, name), ignored=own)
    extra = [dim for dim in values.dims if dim not in (*cells.dims, *own)]
    if places_apart := [dim for dim in extra if role(values, dim) and values.sizes[dim] > 1]:
        raise ValueError(
            f"The grids differ: {name} has the dimension {listing(places_apart)}, and {climate.name} has "
            f"{listing(cells.dims)}. Put it on the model's grid."
        )
    return Table(values, own)
