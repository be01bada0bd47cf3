"""The keywords that say how series become anomalies and pairs: `by`, `baseline`, `detrend` and `margins`."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xarray as xr

from dcopula._labels.arguments import as_series, listing, one_of
from dcopula._labels.calendars import find_dims
from dcopula._labels.grid_matching import on_grid_of
from dcopula._labels.matching import match
from dcopula._labels.steps import Steps
from dcopula.series.margins.kernels.distributions import FITTED, RANKS, support
from dcopula.series.margins.kernels.preparation import FEWEST_IN_SEASON, Baseline, Preparation
from dcopula.series.margins.seasons import in_span, seasons_of

#: "ranks", or one margin for x and one for y.
Margins: TypeAlias = str | Sequence[Any]
#: Two dates, or a historical array for each input.
Span: TypeAlias = Sequence[Any] | slice | xr.DataArray | None


class Prepared(NamedTuple):
    preparation: Preparation
    record: dict[str, object]
    steps: Steps
    #: The baseline's own arrays and their steps, if it is not a span.
    references: list[xr.DataArray]
    reference_steps: Steps | None
    #: Which dates lie in the baseline, if it is a span.
    in_baseline: np.ndarray | None


def prepare(
    inputs: Sequence[xr.DataArray],
    dims: list[Hashable],
    by: str | None = None,
    baseline: Span = None,
    detrend: bool = False,
    margins: Margins = RANKS,
    in_order: bool = False,
) -> Prepared:
    """Check the keywords against the matched `inputs`."""
    steps, given = Steps(inputs[0], dims, in_order), _listed(baseline, len(inputs))
    references = _own_arrays(inputs, dims, given) if given and np.ndim(given[0]) else []
    reference_steps = Steps(references[0], dims, in_order) if references else None
    (seasons, *others), chosen = seasons_of(by, steps, *filter(None, [reference_steps]))
    record: dict[str, object] = {"by": chosen, "detrend": int(one_of("detrend", detrend, (False, True)))}

    inside = part = None
    if reference_steps:
        part, record["baseline"] = Baseline(others[0], None), "other arrays"
        if steps.timeline and reference_steps.timeline:
            _require_same_frequency(steps, reference_steps)
    elif given:
        inside = in_span(steps.dates("A span as baseline"), given)
        chosen_steps = np.flatnonzero(steps.spread(inside))
        part = Baseline(seasons.take(chosen_steps), chosen_steps)
        record["baseline"] = f"{given[0]} to {given[1]}"
    if part and (fewest := part.seasons.lengths[seasons.slot].min()) < FEWEST_IN_SEASON + detrend:
        raise ValueError(
            f"baseline is too short: it has {fewest} steps in one of the seasons, and each needs "
            f"{FEWEST_IN_SEASON + detrend}. Choose a longer one."
        )

    pair, record["margins"] = _checked_margins(margins, of_anomalies=chosen != "none" or detrend)
    return Prepared(
        Preparation(seasons, detrend, part, pair), record, steps, references, reference_steps, inside
    )


def _listed(baseline: Span, inputs: int) -> Sequence[Any]:
    if baseline is None:
        return []
    if isinstance(baseline, slice):
        return [baseline.start, baseline.stop]
    given = baseline if isinstance(baseline, list | tuple) else [baseline]
    if [np.ndim(each) > 0 for each in given] not in ([False, False], [True] * inputs):
        arrays = "a historical array" + " for each of x and y" * (inputs == 2)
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
    arrays = list(match(arrays[0], arrays[1], [*dims[:-1], last])[:2]) if len(arrays) == 2 else arrays
    matched = []
    for ours, theirs in zip(inputs, arrays, strict=True):
        grid = ours.isel(dict.fromkeys(dims, 0), drop=True, missing_dims="ignore")
        theirs = on_grid_of(
            grid, theirs.rename({last: dims[-1]}) if last != dims[-1] else theirs, ("x", "baseline")
        )
        if extra := [dim for dim in theirs.dims if dim not in (*ours.dims, *dims)]:
            raise ValueError(
                f"baseline has the dimension {listing(extra)}, which the input lacks. Select one value."
            )
        matched.append(theirs)
    return matched


def _require_same_frequency(steps: Steps, reference: Steps) -> None:
    ours, theirs = (each.dates("baseline").describe_step() for each in (steps, reference))
    if ours != theirs and "single" not in ours:
        raise ValueError(f"x has {ours} and baseline has {theirs}. Bring them to one frequency first.")


def _checked_margins(margins: Margins, of_anomalies: bool) -> tuple[tuple[Any, Any], str]:
    pair = (RANKS, RANKS) if isinstance(margins, str) and margins == RANKS else margins
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise ValueError(
            f'margins must be "ranks" or a pair for x and y, such as ("gamma", "norm"), not {margins!r}.'
        )
    names = [_margin_name(margin) for margin in pair]
    for name, margin in zip(names, pair, strict=True):
        if of_anomalies and support(margin)[0] >= 0:
            raise ValueError(
                f"margins has {name}, which is for positive values, but anomalies have both signs. "
                'Use "norm" or "ranks", or by=None to describe the values as they are.'
            )
    return (pair[0], pair[1]), " ".join(names)


def _margin_name(margin: Any) -> str:
    if isinstance(margin, str) and margin in (RANKS, *FITTED):
        return margin
    if not all(hasattr(margin, part) for part in ("dist", "cdf", "ppf")):
        raise ValueError(
            f"Each of margins must be one of {listing(map(repr, (RANKS, *FITTED)))}, or a frozen scipy.stats "
            f"distribution such as scipy.stats.norm(0, 1), not {margin!r}."
        )
    arguments = [*map(str, margin.args), *(f"{name}={value}" for name, value in margin.kwds.items())]
    name = f"{margin.dist.name}({','.join(arguments)})"
    if np.ndim(margin.support()[0]) or np.isnan(margin.support()[0]):
        raise ValueError(f"margins has {name}, whose parameters must be single, valid numbers.")
    return name
