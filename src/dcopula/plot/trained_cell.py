"""One cell of a trained model, and the data that a figure lays beside it."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from dcopula._labels.calendars import date_dims
from dcopula._labels.grid_matching import require_same_point
from dcopula._labels.units import same_units
from dcopula.plot import style
from dcopula.plot.drawable import Result, cell_dims, just_along, require_values
from dcopula.plot.one_cell import ANOTHER, in_months, require_fit
from dcopula.series.margins.stored_margins import training_of
from dcopula.series.margins.training_record import Training, Variable
from dcopula.series.model.checking import open_model
from dcopula.series.model.month_lists import Months
from dcopula.series.probabilities.chances import sample

#: Enough for smooth quantiles in each of twelve months.
_DRAWS = 60_000


@dataclass(frozen=True)
class TrainedCell:
    model: xr.Dataset
    training: Training

    @classmethod
    def of(cls, model: Result) -> "TrainedCell":
        opened = open_model(model)
        training, dims = training_of(opened), cell_dims(opened.status)
        just_along(opened.status, set(opened.status.dims) - set(dims), "model", "one cell")
        cell = opened.squeeze(dims).compute()
        require_fit(cell)
        return cls(cell, training)

    def variable(self, name: object) -> Variable:
        """By the model's name for it, or by the one that its array had."""
        known = self.training.variables
        found = [each for each in known if each.name == name] or [
            each for each in known if each.source == name
        ]
        if name is None or len(found) != 1:
            raise ValueError(f"The model has {self.training.describe_variables()}, not {name!r}. Name one.")
        return found[0]

    def draws(self, months: Months, year: int | None = None) -> xr.Dataset:
        return sample(self.model, _DRAWS, months, year=year).compute()

    def observed(self, data: xr.DataArray, variable: Variable, months: Months, name: str) -> xr.DataArray:
        """The steps of `data` in these months, once it is sure to be this cell's `variable`."""
        if not isinstance(data, xr.DataArray):
            raise TypeError(f"{name} must be a DataArray, not {type(data).__name__}.")
        others = {each.source for each in self.training.variables} - {variable.source, None}
        if data.name in others:
            raise ValueError(f"{name} is {data.name}, but must be {variable.describe()}.")
        units = data.attrs.get("units")
        if units and variable.units and not same_units(variable.units, str(units)):
            raise ValueError(f"{name} has the units {units}, but the model has {variable.units}. Convert it.")
        steps = [dim for dim in str(self.model.attrs.get("dim", "")).split() if dim in data.dims]
        data = just_along(data, steps or date_dims(data) or data.dims[:1], name, "one cell")
        require_same_point([data], self.model.status, (name, "the model"))
        data = in_months(data, months, name).compute()
        require_values(data, f"the cell's {name}", ANOTHER)
        return data.where(np.isfinite(data))


def name_of(variable: Variable) -> str:
    """That of its array, where the model calls it just x or y."""
    return style.plain(variable.source if variable.name in ("x", "y") and variable.source else variable.name)


def axis_label(variable: Variable) -> str:
    return style.with_units(name_of(variable), xr.DataArray(attrs={"units": variable.units or ""}))
