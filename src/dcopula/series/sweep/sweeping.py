"""The climate sweep: anomalies, ranks, fit and flags in one pass over each tile."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import xarray as xr

from dcopula._labels.arguments import Series
from dcopula._labels.calendars import Dim
from dcopula.series.cellwise import along, each_cell
from dcopula.series.dependence import run_rates
from dcopula.series.dependence.keywords import checked_fitting, checked_flagging, model_variables
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.margins.margin_keywords import Margins, Span, matched, plan_margins
from dcopula.series.series_variables import CORRECTIONS, declarations
from dcopula.series.sweep.kernels import sweep_batches


def sweep(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool | str = "auto",
    margins: Margins = "auto",
    family: str | Sequence[str] | None = None,
    method: str = "mle",
    criterion: str = "aic",
    min_samples: int = 20,
    per: str | None = "auto",
    standard_error: bool = False,
    goodness: bool = False,
    alpha: float = 0.05,
    rule: str = "opposite",
    probability: bool = False,
) -> xr.Dataset:
    """In every cell, fit a copula to the anomalies and flag the steps at which y is improbable given x.

    It gives what `pseudo_observations`, `fit` and `flag_anomalies` give one after another, faster. It does
    not keep how each series is distributed, so to judge later steps, use `train` and `apply`.

    Parameters
    ----------
    x, y
        The series, matched as by `align`.
    dim, by, baseline, detrend, margins
        As for `pseudo_observations`. With a baseline, the model comes from it and flags every step.
    family
        As for `fit`. By default Frank's copula, which is quick and serves for flags, but makes joint
        extremes too rare. Name a family, or "auto", if the result is to go on to `compound`.
    method, criterion, min_samples, per, standard_error, goodness
        As for `fit`.
    alpha, rule
        As for `flag_anomalies`.
    probability
        Whether to add `p`, which is P(V ≤ v given U = u) at each step.

    Returns
    -------
    xarray.Dataset
        The model as from `fit`, `spearman` of the anomalies, `flag`, its counts `n_low` and `n_high`, and
        what was done to each series, in `x_corrections` and `y_corrections`. With a baseline also
        `extrapolated`.

    Examples
    --------
    >>> result = dc.sweep(x, y)
    >>> result.theta.dims, result.flag.dims
    (('lat', 'lon'), ('time', 'lat', 'lon'))
    """
    named = "frank" if family is None else family
    fitting, fit_record = checked_fitting(named, method, criterion, min_samples, standard_error, goodness)
    flagging, flag_record = checked_flagging(alpha, rule, probability)
    (x, y), dims, record = matched([x, y], dim, baseline)
    plan = plan_margins([x, y], dims, by, baseline, detrend, margins, in_order=standard_error)
    parts = Parts.of(per, plan.learnt_steps, plan.has_seasons)

    year = parts.year(plan.steps, every_part=True)
    kernel = partial(
        sweep_batches.sweep,
        method=plan.method,
        fitting=fitting,
        flagging=replace(flagging, season_size=plan.training.season_size),
        learnt_year=year if baseline is None else parts.year(plan.learnt_steps),
        year=year,
    )
    outputs = model_variables(fitting, parts, ["spearman", "n_low", "n_high"])
    outputs |= declarations(
        [*CORRECTIONS, "flag", *["p"] * probability, *["extrapolated"] * (baseline is not None)]
    )
    fit_record["family_chosen"] = int(family is not None)
    parameters = along(dims) | plan.record | fit_record | parts.record | flag_record | record
    model = each_cell(
        "sweep", kernel, [x, y], dims, outputs, parameters, new_coords=parts.coordinates(), tables=plan.tables
    )
    return run_rates.with_own_rate(model, parts, run_rates.learnt_from(plan, [x, y], dims[-1]), dims)
