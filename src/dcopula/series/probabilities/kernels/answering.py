"""Puts a question to a batch of one or more models, and then to their replicates for an interval."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.selection import NoAnswer, Status
from dcopula.series.model.kernels.dates_asked import Batch, Nodes, Period, months_seen
from dcopula.series.model.kernels.resampling import REPLICATE, replicates_of, without_replicates

_VALUES_AT_ONCE = 2**16
# A row's own variables take as much room as so many dates do.
_DATES_IN_A_ROW = 16


class Question(Protocol):
    def __call__(self, models: Sequence[Batch], nodes: Sequence[Nodes]) -> Results:
        """Results for each row, from each model at its own dates."""


def answer(question: Question, models: Sequence[Batch], periods: Sequence[Period]) -> Results:
    """A few rows at a time. Those without a trend are spared all years but one."""
    models = [without_replicates(model) for model in models]
    count, found = len(models[0]["n"]), dict[str, np.ndarray]()
    kinds = np.max([period.kinds(model) for period, model in zip(periods, models, strict=True)], axis=0)
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        size = max(_VALUES_AT_ONCE // (len(periods[0].nodes[kind].month) + _DATES_IN_A_ROW), 1)
        for start in range(0, len(rows), size):
            some = slice(start, start + size) if len(rows) == count else rows[start : start + size]
            chosen = [{name: values[some] for name, values in model.items()} for model in models]
            seen = months_seen(chosen)
            nodes = [own.nodes_of(model, kind, seen) for own, model in zip(periods, chosen, strict=True)]
            for name, values in question(chosen, nodes).items():
                if name not in found:
                    found[name] = np.empty((count, *values.shape[1:]), values.dtype)
                found[name][some] = values
    return found


def interval_ends(
    question: Question,
    models: Sequence[Batch],
    periods: Sequence[Period],
    estimates: Results,
    level: float,
    signed: Sequence[str] = (),
) -> Results:
    """`<name>_low` and `<name>_high` for each of the `estimates`, which are positive unless `signed`."""
    counts = [model[REPLICATE + "family"].shape[1] for model in models]
    count, rows = max(counts), len(models[0]["n"])
    found = {
        f"{name}_{end}": np.empty(own.shape) for name, own in estimates.items() for end in ("low", "high")
    }
    size = max(_VALUES_AT_ONCE // _DATES_IN_A_ROW // sum(counts), 1)
    for start in range(0, rows, size):
        some = np.arange(start, min(start + size, rows))
        row, turn = np.repeat(some, count), np.tile(np.arange(count), len(some))
        # Models of the same data and seed have the same replicates, so each starts one further on.
        chosen = [replicates_of(model, row, (turn + k) % counts[k]) for k, model in enumerate(models)]
        answers = answer(question, chosen, periods)
        for name, own in estimates.items():
            values = answers[name].reshape(len(some), count, *own.shape[1:])
            low, high = _percentiles(values, level, name not in signed)
            # Far out in a tail, nearly all replicates can lie on one side of the estimate.
            found[f"{name}_low"][some] = np.minimum(low, own[some])
            found[f"{name}_high"][some] = np.maximum(high, own[some])
    return found


def status_of(model: Batch, nodes: Nodes, answered: np.ndarray, lacks_threshold: np.ndarray) -> np.ndarray:
    """The status of the fits that the dates use, or else the reason why a row is not `answered`."""
    status, year = model["status"], nodes.use.year
    if year and year.separate:
        status = nodes.where_used(status[:, year.column[year.folding.part]], Status.OK).astype(np.int8)
    else:
        status = status[:, None]
    failed = np.where((status != Status.OK) & (status != Status.AT_BOUND), status, 0).max(axis=1)
    # With a fit, the margins can still lack one of the seasons.
    unanswered = np.where(lacks_threshold, NoAnswer.MISSING_THRESHOLD, Status.TOO_FEW_SAMPLES)
    unobserved = np.isnan(nodes.weight[:, 0])
    unanswered[unobserved] = NoAnswer.NOT_OBSERVED
    # A season that a cell lacks has no fit of its own, which is not the reason.
    fitted = np.isin(model["status"], (Status.OK, Status.AT_BOUND)).reshape(len(failed), -1).any(axis=1)
    failed[unobserved & fitted & (failed == Status.TOO_FEW_SAMPLES)] = 0
    return np.where(failed, failed, np.where(answered & ~unobserved, status.max(axis=1), unanswered)).astype(
        np.int8
    )


def have_fit(model: Batch, nodes: Nodes) -> np.ndarray:
    rows = np.ones(len(model["n"]), bool)
    return np.isin(status_of(model, nodes, rows, ~rows), (Status.OK, Status.AT_BOUND))


def _percentiles(values: np.ndarray, level: float, positive: bool) -> tuple[np.ndarray, np.ndarray]:
    """Along the second axis, without the replicates that have no answer; NaN if most have none.

    The k-th of n values stands at k / (n + 1). Where they are too few to reach the `level`, the ends move
    out from the median as a normal distribution's would, of logarithms if the values are `positive`.
    """
    ordered, n, tail = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1), 0.5 * (1.0 - level)
    at: Callable[[float], np.ndarray] = partial(_at_share, ordered, n)
    enough, ends = (2 * n >= values.shape[1]) & (n > 1), []
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        stretch, median = special.ndtri(tail) / special.ndtri(1.0 / (n + 1.0)), at(0.5)
        for end in (at(tail), at(1.0 - tail)):
            moved = median * (end / median) ** stretch if positive else median + (end - median) * stretch
            ends.append(np.where(enough, np.where((stretch > 1.0) & ~np.isnan(moved), moved, end), np.nan))
    return ends[0], ends[1]


def _at_share(ordered: np.ndarray, n: np.ndarray, share: float) -> np.ndarray:
    place = np.clip(share * (n + 1) - 1.0, 0, np.maximum(n - 1, 0))
    left, right = (
        np.take_along_axis(ordered, index.astype(int)[:, None], axis=1)[:, 0]
        for index in (np.floor(place), np.ceil(place))
    )
    return np.where(left == right, left, left + (place % 1.0) * (right - left))
