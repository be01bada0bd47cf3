"""Trains a model that can be kept: the margins and the copula of every cell."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcopula._labels.arguments import Series, listing, whole_number
from dcopula._labels.calendars import Dim
from dcopula._labels.matching import naming_inputs
from dcopula._numerics.batches import Results
from dcopula.io.reading.describing import data_names
from dcopula.series.cellwise import along, each_cell
from dcopula.series.dependence import run_rates, stored_vines
from dcopula.series.dependence.keywords import checked_fitting, model_variables, require_in_order
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.margins import stored_margins
from dcopula.series.margins.margin_keywords import RUNS_PER_YEAR, Margins, Span, matched, plan_margins
from dcopula.series.model import stored_coverage, stored_replicates
from dcopula.series.model.kernels import coverage, model_batches, resampling
from dcopula.series.series_variables import CORRECTIONS, declarations

MOST_VARIABLES = 4


def train(
    x: Series | Mapping[str, Series] | xr.Dataset,
    y: Series | None = None,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool | str = "auto",
    margins: Margins = "auto",
    family: str | Sequence[str] = "auto",
    method: str = "mle",
    criterion: str = "aic",
    min_samples: int = 20,
    per: str | None = "auto",
    standard_error: bool = False,
    goodness: bool = False,
    replicates: int = 0,
    seed: int = 0,
) -> xr.Dataset:
    """Learn how two to four series are distributed at each date, and how they depend on each other, per cell.

    Store the model with `write`, use it on other steps with `apply` and `predict`, and ask it about events
    with `probability`. Its size does not grow with the length of the record.

    Parameters
    ----------
    x, y
        The driver and the response, matched as by `align`; the model calls them "x" and "y". Or give as `x` a
        mapping or a Dataset of two to four under their own names, with the response last. Three or four are
        joined by a vine of pair copulas, in the order of the drivers that fits each cell best.
    dim, by, detrend, margins
        As for `pseudo_observations`. Later steps are judged by the climate at the end of the record: a trend
        that "auto" finds is held there, and the lines of ``detrend=True`` go on. The results of `runs`
        have no seasons, and their number a year is counted among those that are learnt from.
    baseline
        Learn from this span alone, or from these arrays, and judge all steps by their mean climate.
    family, method, criterion, min_samples, per, standard_error, goodness
        As for `fit`.
    replicates, seed
        How many records like this one to simulate and train on again, and the seed of their random numbers.
        They give `probability` and `compare` their intervals. 200 will do, and take 200 times as long.

    Returns
    -------
    xarray.Dataset
        What `fit` gives, so it serves wherever that does; `spearman`; and the margins, in the variables whose
        names start with `margin_`. Those of any replicates start with `replicate_`. A vine has the
        variables of its copulas along `pair`, and the `order` of its variables.

    Examples
    --------
    >>> model = dc.train({"air": x[:300], "water": y[:300]})
    >>> dc.apply(model, {"air": x[300], "water": y[300]}).flag.dims
    ('lat', 'lon')
    """
    fitting, fit_record = checked_fitting(family, method, criterion, min_samples, standard_error, goodness)
    require_no_third(dim, "train")
    named = by_name(x, y) or {"x": x, "y": y}
    if not 2 <= len(named) <= MOST_VARIABLES or any(each is None for each in named.values()):
        found = "one series" if named.get("y", 0) is None else f"{len(named)}: {listing(named)}"
        raise ValueError(
            f"train takes two to four variables, the drivers and then the response, but got {found}."
        )
    replicates, seed = stored_replicates.checked_count(replicates), whole_number("seed", seed, 0)
    with naming_inputs(list(named)):
        inputs, dims, record = matched(list(named.values()), dim, baseline)
    rates = [each.coords.variables[RUNS_PER_YEAR] for each in inputs if RUNS_PER_YEAR in each.coords]
    if rates:
        inputs[0] = inputs[0].assign_coords({RUNS_PER_YEAR: rates[0]})
    plan = plan_margins(
        inputs, dims, by, baseline, detrend, margins, names=list(named), in_order=standard_error
    )
    parts = Parts.of(per, plan.learnt_steps, plan.has_seasons)

    if len(inputs) == 2:
        outputs = model_variables(fitting, parts, ["spearman"]) | declarations(CORRECTIONS)
    else:
        outputs = stored_vines.declarations(fitting, parts, list(named))
    outputs |= stored_margins.declarations(plan.method.choices)
    coordinates = (
        parts.coordinates() | stored_margins.coordinates(plan) | stored_vines.coordinates(len(inputs))
    )
    kernel: Callable[..., Results] = model_batches.train
    if replicates:
        require_in_order(plan.learnt_steps, "replicates")
        outputs |= stored_replicates.declarations(outputs, fitting.families)
        coordinates |= stored_replicates.coordinates(replicates)
        kernel = partial(resampling.train_with_replicates, count=replicates, seed=seed, names=list(outputs))
        record |= {"replicates": replicates, "seed": seed}
    kernel = partial(kernel, method=plan.method, fitting=fitting, year=parts.year(plan.learnt_steps))
    dates = stored_coverage.dates_of(plan, of_runs=bool(rates))
    model = each_cell(
        "train",
        partial(coverage.train_with_coverage, train=kernel, method=plan.method, dates=dates),
        inputs,
        dims,
        outputs | stored_coverage.VARIABLES,
        along(dims) | plan.record | fit_record | parts.record | record | stored_margins.record(plan),
        new_coords=coordinates | stored_coverage.coordinates(),
        tables=plan.tables,
    )
    return run_rates.with_own_rate(model, parts, run_rates.learnt_from(plan, inputs, dims[-1]), dims)


def require_no_third(argument: Any, function: str) -> None:
    """An array in the place of the argument after `y`."""
    if isinstance(argument, xr.DataArray | pd.Series | np.ndarray):
        raise TypeError(
            f'Give {function} three or four variables by name, as {{"heat": a, "rain": b, "crop": c}}.'
        )


def by_name(x: Any, y: Any) -> dict[str, Any] | None:
    """The series of a mapping or a Dataset, without what only describes them; None for anything else."""
    if not isinstance(x, Mapping):
        return None
    if y is not None:
        raise TypeError(
            "x is a mapping or a Dataset of the variables, so leave out y. Give dim by its keyword."
        )
    if isinstance(x, xr.Dataset):
        return {str(name): x[name] for name in x.data_vars if name in data_names(x)}
    return {str(name): series for name, series in x.items()}
