"""The runs of an index past a threshold, such as droughts and heatwaves, measured for a copula."""

from functools import partial

import xarray as xr

from dcopula._labels.arguments import Series, whole_number
from dcopula._labels.calendars import Dim, find_dims
from dcopula._labels.matching import match
from dcopula._labels.series_arguments import as_series
from dcopula._labels.steps import Steps, span_record
from dcopula._labels.units import marks_of_difference
from dcopula._numerics.ranks import MAX_STEPS
from dcopula._numerics.usual_marks import is_screened
from dcopula.series.cellwise import along, each_cell
from dcopula.series.events.index_levels import Level, level_on, recorded
from dcopula.series.events.kernels.run_measures import Definition, Record, end_error, measure_runs
from dcopula.series.events.succession import days_in_step, in_order, places, year_slots


def runs(
    index: Series,
    below: Level | None = None,
    above: Level | None = None,
    end: Level | None = None,
    min_duration: int = 1,
    partner: Series | None = None,
    window: int = 0,
    *,
    dim: Dim = "time",
) -> xr.Dataset:
    """Measure each spell in which an index is past a threshold, such as a drought or a heatwave.

    A run starts at a step that is strictly past the threshold. A missing step or a gap in the dates ends it,
    as does the end of the record; such a run is kept, with what was seen of it. The result is ready for
    `train`: select two of its variables.

    Parameters
    ----------
    index
        The series.
    below, above
        The threshold: give one of the two. It is a number in the index's units, text with units such as
        "30 degC", or a DataArray with a value for each cell or step.
    end
        A run goes on while the index is strictly past this, by default the threshold itself. With
        ``below=-1, end=0``, a drought lasts until the index is back at 0.
    min_duration
        Leave out runs of fewer steps.
    partner
        Another series, matched as by `align`, whose largest value in each run is wanted. A step that it lacks
        is missing in the index too.
    window
        Look for that value also so many steps before and after the run.
    dim
        The dimension that the series run along, or a list to pool. No run joins two members.

    Returns
    -------
    xarray.Dataset
        At the first step of each run, and NaN elsewhere: its `duration` in steps; its `severity`, the sum of
        the distances beyond the threshold; its `peak`, the most extreme value; and any `partner`. The
        coordinate `runs_per_year` counts only the time that a cell was observed, and is NaN without dates.
        `years_observed` is the running total of that time, by which `train` counts the runs of any span.

    Examples
    --------
    >>> found = dc.runs([0.5, -1.5, -2.0, 0.0, -1.25], below=-1)
    >>> found.duration.values, found.severity.values
    (array([nan,  2., nan, nan,  1.]), array([ nan, 1.5 ,  nan,  nan, 0.25]))
    >>> droughts = dc.runs(dc.standardize(y), below=-0.5, end=0)
    >>> model = dc.train(droughts[["duration", "severity"]])
    """
    side, sign, given = _side(below, above)
    min_duration = whole_number("min_duration", min_duration, 1, MAX_STEPS)
    window = whole_number("window", window, 0, MAX_STEPS)
    if window and partner is None:
        raise ValueError("window says where to look for the partner's largest value, so give a partner too.")
    index = as_series("index", index, dim)
    dims = find_dims("index", index, dim)
    time = dims[-1]
    record: dict[str, object] = {"min_duration": min_duration}
    partners: list[xr.DataArray] = []
    if partner is not None:
        partner = as_series("partner", partner, dim)
        try:
            index, partner, _, matching = match(index, partner, dim)
        except ValueError as error:
            raise ValueError(f"{error} Here x is the index, and y is the partner.") from None
        partners.append(partner)
        record |= {"window": window} | matching

    threshold = level_on(index, time, side, given)
    until = threshold if end is None else level_on(index, time, "end", end)
    # Lazy thresholds are compared when they are computed.
    if threshold.chunks is until.chunks is None and (sign * until > sign * threshold).any():
        raise end_error(sign)
    record |= {side: recorded(threshold), "end": recorded(until)}

    index, threshold, until, *partners = (
        in_order("index", each, time) for each in (index, threshold, until, *partners)
    )
    steps, place, slots = Steps(index, dims), places(index, time), year_slots(index, time)
    screened = tuple(is_screened(each.attrs) for each in (index, *partners))
    kernel = partial(
        measure_runs,
        definition=Definition(sign, min_duration, window, index.dtype, screened),
        record=Record(steps.spread(place), slots and slots._replace(of_step=steps.spread(slots.of_step))),
    )
    sources = dict(zip(("severity", "peak", "partner"), (index, index, *partners), strict=False))
    coordinates = {"runs_per_year": "year-1", "years_observed": "year"}
    outputs, parameters = ["duration", *sources, *coordinates], along(dims) | record | span_record(steps)
    result = each_cell("runs", kernel, [index, threshold, until, *partners], dims, outputs, parameters)
    for name, source in sources.items():
        result[name].attrs |= {
            key: source.attrs[key] for key in ("units", "units_metadata") if key in source.attrs
        }
    result["severity"].attrs |= marks_of_difference(str(result.severity.units))
    if days := days_in_step(index, time):
        result["duration"].attrs["days_in_step"] = days
    for name, units in coordinates.items():
        result[name].attrs["units"] = units
    return result.set_coords(list(coordinates))


def _side(below: Level | None, above: Level | None) -> tuple[str, float, Level]:
    """The name of the threshold that was given, the sign of its runs, and it."""
    if below is not None and above is None:
        return "below", -1.0, below
    if above is not None and below is None:
        return "above", 1.0, above
    raise ValueError(
        f"runs takes one threshold, below or above, but got {'neither' if below is None else 'both'}. "
        "For droughts in a standardised index, pass below=-1."
    )
