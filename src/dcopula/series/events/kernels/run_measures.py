"""Finds the runs of each row past a threshold, and measures them."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.batches import Results
from dcopula._numerics.compiling import kernel
from dcopula._numerics.ranks import drop_unpaired
from dcopula.series.events.kernels.passing import level_to_pass, without_marks
from dcopula.series.events.kernels.time_observed import YearSlots, years_observed


class Definition(NamedTuple):
    """What counts as a run, but for the thresholds, which may differ from cell to cell."""

    #: 1 for runs above the threshold, and −1 for those below.
    sign: float
    min_duration: int
    window: int
    #: The type that the index came in.
    dtype: np.dtype
    #: For the index and any partner, whether a value such as −999 may be a mark that was not declared.
    screened: tuple[bool, ...]


class Record(NamedTuple):
    """The steps of a row, which may be several members' one after the other."""

    #: Each step's number, had the dates no gaps. It starts anew with each member.
    place: np.ndarray
    slots: YearSlots | None


def measure_runs(
    index: np.ndarray,
    threshold: np.ndarray,
    end: np.ndarray,
    partner: np.ndarray | None = None,
    *,
    definition: Definition,
    record: Record,
) -> Results:
    """`threshold` and `end` have a column for each step, or one for all."""
    sign, min_duration, window, dtype, screened = definition
    index = without_marks(index) if screened[0] else index
    if (sign * end > sign * threshold).any():
        raise end_error(sign)
    for level in (threshold, end):
        if not (known := np.isfinite(level)).all():
            np.copyto(index, np.nan, where=~known)
    if partner is not None:
        partner = without_marks(partner) if screened[1] else partner
        drop_unpaired(index, partner)

    start, end = (level_to_pass(level, sign, dtype) for level in (threshold, end))
    duration, severity, peak = measures = np.full((3, *index.shape), np.nan)
    count = _measure(index, threshold, start, end, record.place, sign, min_duration, measures)
    years = years_observed(index, record.place, record.slots) if record.slots else np.full(len(index), np.nan)
    found = {"duration": duration, "severity": severity, "peak": peak, "runs_per_year": count / years}
    found["years_observed"] = _running_total(index, years)
    if partner is not None:
        _put_largest(partner, duration, record.place, window, largest := np.full(index.shape, np.nan))
        found["partner"] = largest
    return found


def end_error(sign: float) -> ValueError:
    name, side = ("above", "higher") if sign > 0 else ("below", "lower")
    return ValueError(
        f"end is {side} than {name}, so a run would be over before it began. "
        f"Give an end between {name} and the ordinary values, or leave it out."
    )


@kernel
def _measure(
    index: np.ndarray,
    threshold: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    place: np.ndarray,
    sign: float,
    min_duration: int,
    measures: np.ndarray,
) -> np.ndarray:
    """Put each run's duration, severity and peak at its first step, and give each row's number of runs."""
    rows, steps = index.shape
    count, passing = np.empty(rows, np.int64), np.empty(steps, np.int64)
    # A level of one column serves every step.
    start_moves, end_moves = start.shape[1] > 1, end.shape[1] > 1
    for row in range(rows):
        # Listed without a branch, which no processor could foresee.
        listed = runs = 0
        for step in range(steps):
            value, passing[uint64(listed)] = sign * index[row, step], step
            listed += (value > sign * start[row, uint64(step * start_moves)]) & (value < np.inf)

        after = 0
        for k in range(listed):
            first, severity, peak = passing[k], 0.0, -np.inf
            if first < after:
                continue
            after, goes_on = first, True
            while goes_on:
                value = sign * index[row, uint64(after)]
                severity += max(value - sign * threshold[row, uint64(after * start_moves)], 0.0)
                peak = max(peak, value)
                after += 1
                goes_on = (
                    after < steps
                    and place[uint64(after)] == place[uint64(after - 1)] + 1
                    and sign * end[row, uint64(after * end_moves)] < sign * index[row, uint64(after)] < np.inf
                )
            if after - first >= min_duration:
                measures[0, row, uint64(first)] = after - first
                measures[1, row, uint64(first)], measures[2, row, uint64(first)] = severity, sign * peak
                runs += 1
        count[row] = runs
    return count


@kernel
def _running_total(index: np.ndarray, years: np.ndarray) -> np.ndarray:
    """Each row's `years`, as they add up over its finite steps."""
    total = np.empty(index.shape, np.float32)
    for row in range(len(index)):
        count = so_far = 0
        for step in range(index.shape[1]):
            count += np.isfinite(index[row, step])
        each = years[row] / max(count, 1)
        for step in range(index.shape[1]):
            so_far += np.isfinite(index[row, step])
            total[row, step] = so_far * each
    return total


@kernel
def _put_largest(
    partner: np.ndarray, duration: np.ndarray, place: np.ndarray, window: int, largest: np.ndarray
) -> None:
    """At each run's first step, the partner's largest value within `window` steps of the run."""
    for row in range(len(partner)):
        for first in range(len(place)):
            if np.isnan(duration[row, first]):
                continue
            low, high = first, first + int(duration[row, first]) - 1
            earliest, latest = place[low] - window, place[high] + window
            # Where the places start anew, another member begins.
            while low > 0 and earliest <= place[low - 1] < place[low]:
                low -= 1
            while high < len(place) - 1 and place[high] < place[high + 1] <= latest:
                high += 1
            most = -np.inf
            for step in range(uint64(low), uint64(high + 1)):
                most = partner[row, step] if partner[row, step] > most else most
            largest[row, first] = most
