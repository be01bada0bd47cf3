"""Checks a model against what it is to be used on, and puts it on that grid. Every use of one starts here."""

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing, variables
from dcopula._labels.calendars import date_dims
from dcopula._labels.grid_matching import on_grid_of, require_same_point
from dcopula._labels.matching import grid_of
from dcopula._labels.provenance import provenance
from dcopula._labels.steps import Steps
from dcopula.families import AUTO, Family
from dcopula.io.reading.stored_results import open_result, require_known_format
from dcopula.series.cellwise import Table, cells_of
from dcopula.series.dependence import stored_vines
from dcopula.series.dependence.kernels.copulas import copula_variables
from dcopula.series.dependence.kernels.seasonal_copulas import ENDS, WAVES
from dcopula.series.dependence.model_families import families_of
from dcopula.series.dependence.year_parts import SEPARATE, Parts
from dcopula.series.margins import stored_margins
from dcopula.series.margins.margin_keywords import RUNS_PER_YEAR, require_suitable
from dcopula.series.model import stored_coverage, stored_replicates

#: A model, or the path that it was written to.
ModelLike: TypeAlias = xr.Dataset | str | os.PathLike[str]

# What a result says of the model that it came from, each with "model_" before it.
_DESCRIBING = ("by", "detrend", "margins", "baseline", "per", "method", "criterion")


@dataclass(frozen=True)
class Model:
    """A model that suits some arrays, and lies on their grid."""

    families: tuple[type[Family], ...]
    parts: Parts
    #: Its variables, by name.
    tables: dict[str, Table]
    attrs: dict[str, Any]
    #: The arrays' dimensions along which it has no cells, with any dates last; and those steps.
    dims: list[Hashable]
    steps: Steps

    @property
    def cells(self) -> xr.DataArray:
        """An array with the labels of its grid."""
        return cells_of(self.tables["theta"])

    @property
    def record(self) -> dict[str, object]:
        """What a result says of it."""
        found = {f"model_{name}": self.attrs[name] for name in _DESCRIBING if name in self.attrs}
        span = self.attrs.get("baseline_span", self.attrs.get("common_span"))
        return {
            name: value
            for name, value in (found | {"family": self.attrs.get("family"), "model_span": span}).items()
            if value is not None
        }

    @property
    def steps_record(self) -> dict[str, object]:
        """What a result without steps of its own says of those that the model was fitted to."""
        return {
            name: value
            for name, value in self.attrs.items()
            if name.endswith(("common_span", "_steps_dropped"))
        }


def open_model(model: ModelLike) -> xr.Dataset:
    """The Dataset, once it is sure to be a model that this release can read."""
    opened = open_result(model) if isinstance(model, str | os.PathLike) else model
    require_known_format(
        variables("model", opened, copula_variables(AUTO), "train, fit or sweep"), "The model"
    )
    return opened


def require_pair(model: xr.Dataset) -> None:
    if stored_vines.is_vine(model):
        raise ValueError(
            "The model joins more than two variables, and this function takes one of two. Use apply, "
            "predict, probability, compare or sample, or train on the two variables that you mean."
        )


def checked_model(
    model: ModelLike,
    arrays: Sequence[xr.DataArray],
    name: str,
    *,
    along: Iterable[Hashable] = (),
    with_masses: bool = False,
    with_margins: bool = False,
    with_status: bool = False,
) -> Model:
    """The model for use on `arrays`, which match each other. Errors call them `name`.

    Their series run `along` these dimensions, and along any dates. `with_margins`, they are values of the
    model's first variables, and otherwise probabilities.
    """
    stored = open_model(model)
    families = families_of(stored)
    variables("model", stored, copula_variables(families), "fit")
    if not with_margins:
        require_pair(stored)
    grid = grid_of(list(arrays))
    dated = [dim for dim in date_dims(grid) if dim not in stored.theta.dims]
    # Without dates, the model's seasons are just more cells.
    parts = _parts_of(stored, separate=bool(dated), taken=grid.dims)
    own = _own_dims(stored, families, parts, with_masses) | (
        stored_margins.own_dims(stored) if with_margins else {}
    )
    if with_status and "status" in stored:
        own["status"] = own["theta"]
    if with_masses and RUNS_PER_YEAR in stored.coords:
        stored, own["steps_per_year"] = _with_runs_as_steps(stored), []
    elif with_masses and len(parts.monthly_steps) and (steps_seen := _steps_seen(stored, parts)) is not None:
        stored, own["steps_per_year"] = stored.assign(steps_per_year=steps_seen), [parts.dim] * parts.separate
    tables = _on_grid(stored, own, grid, (name, "the model"))

    cells = {dim for table in tables.values() for dim in table.array.dims if dim not in table.own}
    _require_uncrossed(
        arrays,
        {dim: stored.sizes.get(dim, 1) for dim in cells - set(grid.dims)},
        cells,
        {*dated, *along, "time"},
        name,
    )
    dims = sorted((dim for dim in grid.dims if dim not in cells), key=lambda dim: dim in dated)
    steps = Steps(grid, dims)
    if with_margins:
        training = stored_margins.training_of(stored)
        require_same_point(arrays, stored.theta, (name, "the model"))
        require_suitable(training, arrays, steps, stored_margins.detrend_of(stored), "the model")
    if with_masses and len(parts.monthly_steps) and "steps_per_year" not in tables:
        tables["steps_per_year"] = _steps_per_year(stored, parts)
    next(iter(tables.values())).array.encoding = provenance([stored])
    return Model(families, parts, tables, stored.attrs, dims, steps)


def trained_model(
    model: ModelLike, name: str, with_replicates: bool, beside: tuple[str, Model] | None = None
) -> Model:
    """A trained model, for questions about its own climate. Errors call it `name`.

    Its seasons are never cells. It lies on its own grid, or on that of a named model `beside` it.
    """
    stored = open_model(model)
    stored_margins.training_of(stored)
    families, per = families_of(stored), str(stored.attrs.get("per"))
    variables(name, stored, [*copula_variables(families), "kendall", "n", "status"], "train")
    parts = _parts_of(stored, separate=True, taken=())
    if per in SEPARATE and not parts.separate:  # one was selected
        if per not in stored.coords:
            raise ValueError(f"{name} has lost the label of its {per}. Select it without drop=True.")
        parts = Parts(per, np.ravel(stored[per]), parts.monthly_steps)
    own = _own_dims(stored, families, parts, False) | stored_margins.own_dims(stored)
    own["status"] = own["n"]
    if with_replicates:
        own |= stored_replicates.own_dims(stored, own, name)
    own |= stored_coverage.own_dims(stored)
    if RUNS_PER_YEAR in stored.coords:
        stored, own["steps_per_year"] = _with_runs_as_steps(stored), []

    grid, names = (beside[1].cells, (beside[0], name)) if beside else (None, (name, name))
    tables = _on_grid(stored, own, grid, names)
    tables = {key: Table(table.array.rename(None), table.own) for key, table in tables.items()}
    tables["theta"].array.encoding = provenance([stored])
    checked = Model(families, parts, tables, stored.attrs, [], Steps(stored.theta, []))
    if grid is not None:
        require_same_point([grid], checked.cells, names)
        ours, theirs = (
            [dim for dim, size in one.sizes.items() if size > 1 and dim not in other.dims]
            for one, other in ((grid, checked.cells), (checked.cells, grid))
        )
        _require_no_twins(ours, theirs, (f"The grids differ: {names[0]}", name))
    return checked


def _with_runs_as_steps(model: xr.Dataset) -> xr.Dataset:
    return model.assign(steps_per_year=model.coords.variables[RUNS_PER_YEAR])


def _parts_of(model: xr.Dataset, separate: bool, taken: Sequence[Hashable]) -> Parts:
    counts = np.ravel(model.attrs.get("steps_by_month", []))
    if not len(counts) and len(dated := date_dims(model)) == 1:  # a sweep that was stored in format 1
        counts = Parts.of(None, Steps(model[dated[0]], dated)).monthly_steps
    if per := next((dim for dim in SEPARATE if dim in model.theta.dims), None):
        in_use = separate and per not in taken
        return Parts(per, model[per].values, counts) if in_use else Parts("none", np.empty(0, int), counts)
    follows = model.attrs.get("per") not in SEPARATE and "month" in model.coords
    months = np.ravel(model.month) if follows else np.empty(0, int)
    return Parts("auto" if "tau_waves" in model and len(counts) else "none", months, counts)


def _own_dims(
    model: xr.Dataset, families: tuple[type[Family], ...], parts: Parts, with_masses: bool
) -> dict[str, list[Hashable]]:
    """The variables that describe the dependence, and the dimensions that each cell has of them."""
    per: list[Hashable] = [parts.dim] * parts.separate
    own = {name: per for name in (*copula_variables(families), "kendall", "n") if name in model}
    if parts.per == "auto":
        own["tau_waves"] = ["wave"]
    if with_masses and "mass" in model:
        own["mass"] = [*[parts.dim] * bool(len(parts.labels)), "end"]
    if with_masses and "has_pairs" in model and len(parts.labels):
        own["has_pairs"] = ["month"]
    for name, dim, labels in (("tau_waves", "wave", WAVES), ("mass", "end", ENDS)):
        if name in own and model[name].sizes.get(dim) != len(labels):
            raise ValueError(f"The model's {name} is not whole: nothing may be selected along {dim}.")
    return stored_vines.own_dims(model, own, per) if stored_vines.is_vine(model) else own


def _on_grid(
    model: xr.Dataset, own: dict[str, list[Hashable]], grid: xr.DataArray | None, names: tuple[str, str]
) -> dict[str, Table]:
    """The variables with their `own` dimensions, on the cells of any `grid`. `names` are its and theirs."""
    own_dims = {dim for dims in own.values() for dim in dims}
    # Selecting one month takes the dimension from the variables by month.
    kept = {
        key: model.variables[key].set_dims(
            [*model.variables[key].dims, *(d for d in dims if d not in model.variables[key].dims)]
        )
        for key, dims in own.items()
    }
    # Under other names and without labels, own dimensions cannot pass for the grid's.
    private = {dim: f"{dim} of the model" for dim in own_dims}
    renamed = {
        key: xr.Variable([private.get(dim, dim) if dim in own[key] else dim for dim in v.dims], v.data)
        for key, v in kept.items()
    }
    cells = {dim for variable in renamed.values() for dim in variable.dims}
    labels = model.coords.drop_vars(
        [
            key
            for key, coord in model.coords.variables.items()
            if key in own_dims or not set(coord.dims) <= cells
        ]
    )
    placed = xr.Dataset(renamed, labels)
    if grid is not None:
        placed = on_grid_of(grid, placed, names, ignored=private.values())
    return {key: Table(placed[key], [private[dim] for dim in dims]) for key, dims in own.items()}


def _require_uncrossed(
    arrays: Sequence[xr.DataArray],
    model_only: dict[Hashable, int],
    cells: set[Hashable],
    series_dims: set[Hashable],
    name: str,
) -> None:
    """A dimension that only the series have, and one that only the model has, are likely the same."""
    series = [array for array in arrays if series_dims & set(array.dims)]
    ours = {
        dim: None
        for each in series
        for dim, size in each.sizes.items()
        if size > 1 and dim not in cells | series_dims
    }
    theirs = sorted(str(dim) for dim, size in model_only.items() if size > 1 and dim not in SEPARATE)
    _require_no_twins(list(ours), list(theirs), (name, "the model"))


def _require_no_twins(ours: list[Hashable], theirs: list[Hashable], names: tuple[str, str]) -> None:
    if ours and theirs:
        raise ValueError(
            f"{names[0]} has the dimension {listing(ours)}, and {names[1]} has {listing(theirs)} instead. "
            "Give them one name if they are the same, or select one value of either."
        )


def _steps_seen(model: xr.Dataset, parts: Parts) -> xr.Variable | None:
    """`_steps_per_year` for each cell, in the months that it has; None if the model does not tell them."""
    per, month = str(model.attrs.get("per")), stored_coverage.MONTH
    if "has_pairs" in model and len(parts.labels):
        return (model.variables["has_pairs"] * xr.Variable("month", parts.steps_in_each())).sum("month")
    if per not in SEPARATE or per not in model.coords or "months_seen" not in stored_coverage.own_dims(model):
        return None
    # For each month, those of a year that has it alone.
    each = [Parts(per, np.ravel(model[per]), year).steps_in_each() for year in np.diag(parts.monthly_steps)]
    steps = xr.Variable([month, *model[per].dims], np.reshape(each, (12, *model[per].shape)))
    return (model.variables["months_seen"] * steps).sum(month)


def _steps_per_year(model: xr.Dataset, parts: Parts) -> Table:
    """Those that a year has in each of the model's seasons, or in all its months."""
    per = str(model.attrs.get("per"))
    if per in SEPARATE and per in model.coords:
        each = Parts(per, np.ravel(model[per]), parts.monthly_steps).steps_in_each()
        return Table(
            xr.DataArray(each.reshape(model[per].shape), dims=model[per].dims), [per] * parts.separate
        )
    if per in SEPARATE:  # one was selected, and its label dropped
        return Table(xr.DataArray(np.nan))
    return Table(xr.DataArray((parts.steps_in_each() if len(parts.labels) else parts.monthly_steps).sum()))
