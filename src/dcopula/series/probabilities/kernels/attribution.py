"""What `compare` does to one batch: an event's probability under two models, and the causes of its change."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from math import comb

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.selection import Status
from dcopula.series.dependence.kernels.sides import Side
from dcopula.series.margins.kernels.learnt_margin import LearntMargin
from dcopula.series.model.kernels.dates_asked import Batch, Nodes, Period
from dcopula.series.probabilities.kernels.answering import answer, have_fit, interval_ends, status_of
from dcopula.series.probabilities.kernels.event_limits import (
    Limits,
    are_extrapolated,
    lack_a_threshold,
    side_of,
)

#: The two models' variables and thresholds come under their names after these.
PREFIXES = ("first ", "second ")

# From each variable's units in the first model to those in the second.
Conversions = Sequence[Callable[..., np.ndarray]]

_BISECTIONS = 10


def compare(
    _: np.ndarray,
    *,
    given: Batch,
    event: Sequence[Limits | None],
    periods: Sequence[Period],
    conversions: Conversions,
    interval: float | None,
) -> Results:
    models = [
        {name.removeprefix(prefix): values for name, values in given.items() if name.startswith(prefix)}
        for prefix in PREFIXES
    ]
    question = partial(_change, event=event, conversions=conversions)
    found = answer(question, models, periods)
    if interval is not None:
        estimates = {name: found[name] for name in ("first", "second", "ratio", "contribution")}
        found |= interval_ends(question, models, periods, estimates, interval, signed=["contribution"])
        found |= {name: np.minimum(found[name], 1.0) for name in ("first_high", "second_high")}
    return found


def shapley(value: Callable[[frozenset[int]], np.ndarray], causes: Sequence[int]) -> dict[int, np.ndarray]:
    """What each cause adds to the `value` of a set of them, on average over all orders of adding them."""
    found = {}
    for cause in causes:
        others = [each for each in causes if each != cause]
        found[cause] = np.sum(
            [
                (value(frozenset((*before, cause))) - value(frozenset(before)))
                / (len(causes) * comb(len(others), size))
                for size in range(len(causes))
                for before in combinations(others, size)
            ],
            axis=0,
        )
    return found


def _change(
    models: Sequence[Batch],
    nodes: Sequence[Nodes],
    *,
    event: Sequence[Limits | None],
    conversions: Conversions,
) -> Results:
    """A cause is a variable's place, for its margin, or the place after the last, for the dependence."""
    margins, laws = zip(
        *(dates.climate(model) for model, dates in zip(models, nodes, strict=True)), strict=True
    )
    sides: list[list[Side]] = [[None] * len(event), [None] * len(event)]
    quantiles: list[Results] = [{}, {}]
    for place, limits in enumerate(event):
        if limits:
            fixed = {
                each.table: _mean_quantile(margins[0][place], each.quantile, nodes[0], len(models[0]["n"]))
                for each in limits
                if each and each.quantile is not None
            }
            converted = {name: conversions[place](values) for name, values in fixed.items()}
            for k, own in enumerate((fixed, converted)):
                sides[k][place] = side_of(limits, margins[k][place], models[k], nodes[k], own)
                quantiles[k] |= own

    dependence = len(event)
    causes = [place for place, limits in enumerate(event) if limits]
    causes += [dependence] * (len(causes) > 1)

    @cache
    def chance(changed: frozenset[int]) -> np.ndarray:
        mixed = [sides[place in changed][place] for place in range(len(event))]
        # Calendars weigh the months a little differently, which is no cause's own doing.
        share = len(changed) / len(causes)
        weight = (1.0 - share) * nodes[0].weight + share * nodes[1].weight
        return np.minimum(
            replace(nodes[0], weight=weight).mean(laws[dependence in changed].chance(mixed)), 1.0
        )

    first, second = (
        np.where(have_fit(models[k], nodes[k]), chance(frozenset(changed)), np.nan)
        for k, changed in enumerate(([], causes))
    )
    parts, unknown = shapley(chance, causes), 0.0 * (first + second)
    statuses = [
        status_of(model, dates, ~np.isnan(own), lack_a_threshold(event, model, dates))
        for model, dates, own in zip(models, nodes, (first, second), strict=True)
    ]
    beyond = [are_extrapolated(event, *each) for each in zip(sides, models, nodes, quantiles, strict=True)]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = second / first
    return {
        "first": first,
        "second": second,
        "ratio": ratio,
        "contribution": np.column_stack([parts.get(cause, 0.0) + unknown for cause in range(dependence + 1)]),
        "extrapolated": ~np.isnan(unknown) & (beyond[0] | beyond[1]),
        "status": np.where(np.isnan(first) | (statuses[1] == Status.OK), *statuses),
    }


def _mean_quantile(margin: LearntMargin, quantile: float, dates: Nodes, rows: int) -> np.ndarray:
    """At each date, the quantile of its time of year over all years together."""
    each = margin.smooth_values(np.full((rows, len(dates.month)), quantile))
    if dates.years == 1:
        return each
    weight = dates.weight.reshape(rows, dates.years, -1).sum(axis=2, keepdims=True)

    def excess(values: np.ndarray) -> np.ndarray:
        p = margin.up_to(np.tile(values, dates.years), rounded=False)
        return (p.reshape(rows, dates.years, -1) * weight).sum(axis=1) - quantile

    # It lies between the least and the greatest of the years' own.
    low, high = (extreme(each.reshape(rows, dates.years, -1), axis=1) for extreme in (np.min, np.max))
    under, over = excess(low), excess(high)
    for _ in range(_BISECTIONS if (high > low).any() else 0):
        middle = 0.5 * (low + high)
        short = (found := excess(middle)) < 0
        low, under = np.where(short, middle, low), np.where(short, found, under)
        high, over = np.where(short, high, middle), np.where(short, over, found)
    way = np.divide(-under, over - under, np.zeros(low.shape), where=(under < 0) & (over > under))
    return np.tile(low + np.minimum(way, 1.0) * (high - low), dates.years)
