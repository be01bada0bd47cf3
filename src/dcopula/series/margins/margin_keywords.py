"""The keywords that say how margins are learnt: `by`, `baseline`, `detrend` and `margins`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing, one_of
from dcopula._labels.calendars import find_dims
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.matching import match_all
from dcopula._labels.series_arguments import as_series
from dcopula._labels.steps import Steps, span_record
from dcopula._numerics.usual_marks import is_screened
from dcopula.series.cellwise import Table
from dcopula.series.margins.kernels.distributions import AUTO, FITTED, RANKS, is_named, support
from dcopula.series.margins.kernels.learning import FEWEST_IN_SEASON
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.kernels.observing import BASELINE_SERIES, Method
from dcopula.series.margins.seasons import Calendar, in_span
from dcopula.series.margins.training_record import Training, Variable

#: "auto" or "ranks", or a margin for each variable.
Margins: TypeAlias = str | Sequence[Any]
#: Two dates, or a historical array for each input.
Span: TypeAlias = Sequence[Any] | slice | xr.DataArray | None
#: The coordinate by which the results of `runs`, and models trained on them, say how often a run comes.
RUNS_PER_YEAR = "runs_per_year"
#: The coordinate of `runs` that has the running total of the time observed.
YEARS_OBSERVED = "years_observed"


class Plan(NamedTuple):
    """The keywords, checked against the inputs."""

    method: Method
    #: What a result records of them.
    record: dict[str, object]
    training: Training
    #: The keys of the method's knots.
    knots: np.ndarray
    #: The inputs' steps, and those that are learnt from.
    steps: Steps
    learnt_steps: Steps
    #: The baseline's own arrays, if it is not a span.
    tables: dict[str, Table]
    #: Which dates lie in the baseline, if it is a span.
    in_baseline: np.ndarray | None

    @property
    def has_seasons(self) -> bool:
        return self.training.calendar.by != "none"


def matched(
    arrays: Sequence[Any], dim: Any, baseline: Span
) -> tuple[list[xr.DataArray], list[Hashable], dict[str, object]]:
    """As `match_all`, but a baseline's own arrays tell the frequency, which a few new steps cannot."""
    given = _listed(baseline, len(arrays))
    if not (given and np.ndim(given[0])):
        return match_all(arrays, dim)
    first = as_series("baseline", given[0], dim)
    dates = Steps(first, [each for each in first.dims if each in first.coords]).timeline
    return match_all(arrays, dim, dates.step if dates else None)


def plan_margins(
    inputs: Sequence[xr.DataArray],
    dims: list[Hashable],
    by: str | None,
    baseline: Span,
    detrend: bool | str,
    margins: Margins,
    *,
    names: Sequence[str] = "xy",
    in_order: bool = False,
    every_slot: bool = False,
    trend_along_steps: bool = False,
) -> Plan:
    """Check the keywords against the matched `inputs`, whose variables have these `names`.

    With `every_slot` each is a knot. With `trend_along_steps`, "auto" detrends even without seasons or dates.
    """
    steps, given = Steps(inputs[0], dims, in_order), _listed(baseline, len(inputs))
    arrays = _own_arrays(inputs, dims, given) if given and np.ndim(given[0]) else []
    inside = in_span(steps.dates("A span as baseline"), given) if given and not arrays else None
    learnt = Steps(arrays[0], dims, in_order) if arrays else steps if inside is None else steps.at(inside)

    if by == "auto" and any(RUNS_PER_YEAR in each.coords for each in inputs):
        by = None  # runs are too few to tell seasons apart, and none belongs to one season alone
    calendar = Calendar.of(by, learnt if arrays else steps)
    seasons, keys = calendar.seasons(learnt)
    automatic = by is not None and learnt.timeline is not None
    if one_of("detrend", detrend, (AUTO, False, True)) == AUTO and not (automatic or trend_along_steps):
        detrend = False
    detrend = AUTO if detrend == AUTO else bool(detrend)
    if detrend is True:
        steps.require_time("detrend=True")
    of_anomalies = calendar.by != "none" or detrend is True
    named = _checked_margins(margins, names, automatic, of_anomalies)
    knots = np.arange(len(keys)) if every_slot else calendar.knots(keys)
    method = Method(seasons, choices_of(named, detrend, calendar, inputs)[: len(inputs)], knots, bool(given))
    variables = [Variable.of(name, array) for name, array in zip(names, arrays or inputs, strict=False)]
    training = Training.of(variables, learnt, calendar, seasons.per_year)
    record: dict[str, object] = {"by": calendar.by, "detrend": detrend if detrend == AUTO else int(detrend)}
    record["margins"] = " ".join(map(_margin_name, named))

    if given and seasons.shortest < (fewest := FEWEST_IN_SEASON + (detrend is True)):
        raise ValueError(
            f"baseline is too short: it has {seasons.shortest} steps in one of the seasons, and each needs "
            f"{fewest}. Choose a longer one."
        )
    # Without seasons, a baseline serves for any time of year.
    placing = replace(training, months=()) if calendar.by == "none" else training
    if arrays:
        require_suitable(training, inputs, steps, detrend, "baseline")
        method = replace(method, placement=placing.place(steps, keys[knots], "baseline"))
        record["baseline"] = "other arrays"
    elif inside is not None:
        chosen = steps.spread(inside)
        placement = placing.place(steps if every_slot else steps.at(~inside), keys[knots], "baseline")
        method = replace(
            method, inside=np.flatnonzero(chosen), outside=np.flatnonzero(~chosen), placement=placement
        )
        record["baseline"] = f"{given[0]} to {given[1]}"
    if given and learnt.timeline:
        record["baseline_span"] = span_record(learnt)["common_span"]
    tables = {name: Table(array, dims) for name, array in zip(BASELINE_SERIES, arrays, strict=False)}
    return Plan(method, record, training, keys[knots], steps, learnt, tables, inside)


def choices_of(
    margins: Sequence[Any], detrend: bool | str, calendar: Calendar, inputs: Sequence[xr.DataArray] = ()
) -> tuple[Choices, ...]:
    """A distribution that the user names is taken at its word, and gets no trend that was not asked for."""
    plain, screened = calendar.by == "none" and detrend is not True, [is_screened(a.attrs) for a in inputs]
    return tuple(
        Choices(each, detrend is True if is_named(each) else detrend, plain, all(screened[k : k + 1]))
        for k, each in enumerate(margins)
    )


def require_suitable(
    training: Training, arrays: Sequence[xr.DataArray], steps: Steps, detrend: bool | str, whose: str
) -> None:
    """Refuse matched arrays that margins with this `training` would misjudge."""
    training.require_like(arrays, whose)
    if steps.timeline:
        training.require_frequency(training.variables[0].name, steps.timeline, whose)
    if detrend is True and not (steps.timeline and training.step):
        raise ValueError(f"The trend lines of {whose} reach other steps only if both have dates.")


def _listed(baseline: Span, inputs: int) -> Sequence[Any]:
    if baseline is None:
        return []
    if isinstance(baseline, slice):
        return [baseline.start, baseline.stop]
    given = baseline if isinstance(baseline, list | tuple) else [baseline]
    if [np.ndim(each) > 0 for each in given] not in ([False, False], [True] * inputs):
        arrays = "a historical array" + (
            " for each of x and y" if inputs == 2 else " for each variable" * (inputs > 2)
        )
        shown = (
            repr(baseline)
            if isinstance(baseline, str)
            else f"{len(given)} of {type(given[0]).__name__ if given else 'nothing'}"
        )
        raise ValueError(f'baseline must be two dates, such as ("1981", "2010"), or {arrays}, not {shown}.')
    return given


def _own_arrays(
    inputs: Sequence[xr.DataArray], dims: list[Hashable], given: Sequence[Any]
) -> list[xr.DataArray]:
    """The baseline's arrays, matched to each other in time and to the inputs in space."""
    arrays = [as_series("baseline", array, dims[-1]) for array in given]
    last = dims[-1] if dims[-1] in arrays[0].dims else find_dims("baseline", arrays[0], "time")[0]
    find_dims("baseline", arrays[0], [*dims[:-1], last])
    arrays = match_all(arrays, [*dims[:-1], last])[0]
    matched = []
    for ours, theirs in zip(inputs, arrays, strict=True):
        grid = ours.isel(dict.fromkeys(dims, 0), drop=True, missing_dims="ignore")
        grid = grid.drop_vars(YEARS_OBSERVED, errors="ignore")  # the baseline keeps its own
        theirs = on_grid_of(
            grid, theirs.rename({last: dims[-1]}) if last != dims[-1] else theirs, ("x", "baseline")
        )
        if extra := [dim for dim in theirs.dims if dim not in (*ours.dims, *dims)]:
            raise ValueError(
                f"baseline has the dimension {listing(extra)}, which the input lacks. Select one value."
            )
        matched.append(theirs)
    return matched


def _checked_margins(
    margins: Margins, names: Sequence[str], automatic: bool, of_anomalies: bool
) -> list[Any]:
    each = [margins] * len(names) if isinstance(margins, str) and margins in (AUTO, RANKS) else margins
    if not isinstance(each, list | tuple) or len(each) != len(names):
        several = (
            f"a pair for {' and '.join(names)}" if len(names) == 2 else f"one for each of {listing(names)}"
        )
        example = ("gamma", *["norm"] * (len(names) - 1))
        raise ValueError(
            f'margins must be "auto", "ranks", or {several}, such as {example}, not {margins!r}.'
        )
    for name, margin in zip(map(_margin_name, each), each, strict=True):
        if of_anomalies and support(margin)[0] >= 0:
            raise ValueError(
                f"margins has {name}, which is for positive values, but anomalies have both signs. "
                'Use "norm" or "ranks", or by=None to describe the values as they are.'
            )
    return [RANKS if margin == AUTO and not automatic else margin for margin in each]


def _margin_name(margin: Any) -> str:
    if isinstance(margin, str) and margin in (AUTO, RANKS, *FITTED):
        return margin
    if not all(hasattr(margin, part) for part in ("dist", "cdf", "ppf")):
        raise ValueError(
            f"Each of margins must be one of {listing(map(repr, (AUTO, RANKS, *FITTED)))}, or a frozen "
            f"scipy.stats distribution such as scipy.stats.norm(0, 1), not {margin!r}."
        )
    arguments = [*map(str, margin.args), *(f"{name}={value}" for name, value in margin.kwds.items())]
    name = f"{margin.dist.name}({','.join(arguments)})"
    if np.ndim(margin.support()[0]) or np.isnan(margin.support()[0]):
        raise ValueError(f"margins has {name}, whose parameters must be single, valid numbers.")
    return name
