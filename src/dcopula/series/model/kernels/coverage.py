"""What each cell's own record covers: which months and years, and in each month which values."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.batches import Results
from dcopula._numerics.compiling import kernel
from dcopula.series.margins.kernels.observing import Method

#: A cell's record is cut into so many stretches of equal length.
STRETCHES = 32


class Dates(NamedTuple):
    """Of the steps that are learnt from."""

    #: Each one's month from 0.
    month: np.ndarray
    #: A cell has a month if it has so many steps in it.
    fewest: int


def train_with_coverage(
    *series: np.ndarray,
    train: Callable[..., Results],
    method: Method,
    dates: Dates,
    given: Mapping[str, np.ndarray] | None = None,
) -> Results:
    """The results of `train`, and the coverage of the steps at which all variables have a value."""
    # First, as training may overwrite the series.
    found = _coverage(method.learnt_from(series, given), dates, method.seasons.time)
    return found | (train(*series, given=given) if given else train(*series))


def _coverage(record: Sequence[np.ndarray], dates: Dates, time: np.ndarray) -> Results:
    month, shared = dates.month.astype(np.int64), np.isfinite(record[0])
    for values in record[1:]:
        shared &= np.isfinite(values)
    by_month, span, by_stretch = _count_steps(shared, month, time)
    extremes = np.stack([_monthly_extremes(values, month) for values in record], axis=2)
    count, (least, greatest) = by_month.sum(axis=1), np.where(np.isfinite(extremes), extremes, np.nan)
    with np.errstate(over="ignore"):
        return {
            "months_seen": by_month >= dates.fewest,
            "month_least": least.astype(np.float32),
            "month_greatest": greatest.astype(np.float32),
            "record_span": span,
            "record_shares": by_stretch / np.maximum(count, 1)[:, None],
        }


@kernel
def _count_steps(shared: np.ndarray, month: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's steps by month; its first and last time; and its steps in each stretch between them."""
    by_month, by_stretch = np.zeros((len(shared), 12)), np.zeros((len(shared), STRETCHES))
    span, whole = np.full((len(shared), 2), np.nan), -1
    for row in range(len(shared)):
        count = 0
        for step in range(len(time)):
            count += shared[row, step]
        if count == len(time) and whole >= 0:  # rows without gaps are all alike
            for k in range(12):
                by_month[row, k] = by_month[whole, k]
            for k in range(STRETCHES):
                by_stretch[row, k] = by_stretch[whole, k]
            span[row, 0], span[row, 1] = span[whole, 0], span[whole, 1]
        elif count:
            first, last = np.inf, -np.inf
            for step in range(len(time)):
                if shared[row, step]:
                    first, last = min(first, time[step]), max(last, time[step])
                    by_month[row, uint64(month[step])] += 1.0
            scale = STRETCHES / max(last - first, 1e-300)
            for step in range(len(time)):
                if shared[row, step]:
                    by_stretch[row, min(int((time[step] - first) * scale), STRETCHES - 1)] += 1.0
            span[row, 0], span[row, 1] = first, last
            whole = row if count == len(time) else whole
    return by_month, span, by_stretch


@kernel
def _monthly_extremes(values: np.ndarray, month: np.ndarray) -> np.ndarray:
    """The least and the greatest of each row and month; infinite where it has none."""
    found = np.full((2, len(values), 12), np.inf)
    for row in range(len(values)):
        for k in range(12):
            found[1, row, k] = -np.inf
        for step in range(len(month)):
            value, here = values[row, step], uint64(month[step])
            if value < found[0, row, here] and value > -np.inf:
                found[0, row, here] = value
            if value > found[1, row, here] and value < np.inf:
                found[1, row, here] = value
    return found
