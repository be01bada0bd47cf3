"""From conditions on values to each variable's interval of probability, at each date."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dcopula.series.dependence.kernels.sides import Side, Within
from dcopula.series.kernels.pairs import Known
from dcopula.series.margins.kernels.learnt_margin import LearntMargin
from dcopula.series.margins.kernels.margin import PREFIX
from dcopula.series.model.kernels.dates_asked import Nodes

_SINGLE_PRECISION = 2e-7


class Threshold(NamedTuple):
    #: The name of the table that has its value, by row and perhaps by month; unless it is a quantile.
    table: str
    quantile: float | None
    #: Whether the value itself meets the condition.
    inclusive: bool

    def values(self, model: Mapping[str, np.ndarray], nodes: Nodes) -> np.ndarray:
        table = model[self.table]
        return table[:, nodes.month] if table.ndim == 2 else np.repeat(table[:, None], len(nodes.month), 1)


class Limits(NamedTuple):
    """What is asked of one variable: to lie between two thresholds, beyond one, or exactly on one."""

    low: Threshold | None = None
    high: Threshold | None = None
    exact: Threshold | None = None


def side_of(
    limits: Limits,
    margin: LearntMargin,
    model: Mapping[str, np.ndarray],
    nodes: Nodes,
    fixed: Mapping[str, np.ndarray] | None = None,
) -> Within:
    """`fixed` may have values for thresholds that are quantiles, in place of each date's own."""

    def level(threshold: Threshold | None, is_low: bool) -> np.ndarray | None:
        if threshold is None:
            return None
        # To be at least a value is not to be less than it.
        inclusive = threshold.inclusive != is_low
        if threshold.quantile is None:
            return margin.up_to(threshold.values(model, nodes), inclusive)
        if fixed is None:
            return margin.up_to_quantile(threshold.quantile, inclusive)
        return margin.up_to(fixed[threshold.table], inclusive, rounded=False)

    return Within(level(limits.low, True), level(limits.high, False))


def sides_of(
    asked: Sequence[Limits | None],
    margins: Sequence[LearntMargin],
    model: Mapping[str, np.ndarray],
    nodes: Nodes,
) -> tuple[list[Side], np.ndarray | float]:
    """Each variable's side of the box, and how likely any exact values are at each date."""
    sides: list[Side] = []
    likelihood: np.ndarray | float = 1.0
    for limits, margin in zip(asked, margins, strict=True):
        if limits and limits.exact:
            centre, width, weight = margin.at_value(limits.exact.values(model, nodes))
            sides.append(Known(centre, width))
            likelihood = likelihood * weight
        else:
            sides.append(side_of(limits, margin, model, nodes) if limits else None)
    return sides, likelihood


def are_extrapolated(
    asked: Sequence[Limits | None],
    sides: Sequence[Side],
    model: Mapping[str, np.ndarray],
    nodes: Nodes,
    fixed: Mapping[str, np.ndarray] | None = None,
) -> np.ndarray:
    """Whether a threshold lies beyond the record, or where one of this length is not expected to reach."""
    rarest, found = 1.0 / (1.0 + model["n"].reshape(len(model["n"]), -1).sum(axis=1)), []
    for place, limits in enumerate(asked):
        for threshold in filter(None, limits or ()):
            if threshold.quantile is None:
                found.append(_beyond_record(threshold.values(model, nodes), place, model, nodes))
            elif fixed:
                found.append(_beyond_record(fixed[threshold.table], place, model, nodes))
    for side in sides:
        if isinstance(side, Known):
            centre = nodes.mean(side.centre)
            found.append(np.minimum(centre, 1.0 - centre) < rarest)
        elif side is not None:
            tails = (Within(side.low, None), Within(None, side.high))
            ends = zip(tails, side, strict=True)
            found += [nodes.mean(tail.width) < rarest for tail, end in ends if end is not None]
    return np.any(found, axis=0)


def lack_a_threshold(
    asked: Sequence[Limits | None], model: Mapping[str, np.ndarray], nodes: Nodes
) -> np.ndarray:
    lacking = np.zeros(len(model["n"]), bool)
    for threshold in (each for limits in asked for each in limits or ()):
        if threshold and threshold.quantile is None:
            lacking |= ~np.isfinite(nodes.where_used(threshold.values(model, nodes), 0.0)).all(axis=1)
    return lacking


def _beyond_record(
    values: np.ndarray, place: int, model: Mapping[str, np.ndarray], nodes: Nodes
) -> np.ndarray:
    """Whether the thresholds lie over all that their months had of a variable, or under all of it."""
    if "month_least" in model and nodes.by_month:
        least, greatest = (model[name][:, place, nodes.month] for name in ("month_least", "month_greatest"))
    else:
        least = model.get(PREFIX + "least", model[PREFIX + "bottom"])[:, place, None]
        greatest = model[PREFIX + "top"][:, place, None]
    # A threshold on the last value, as 0 is with dry days, is within the record however that was stored.
    slack = model[PREFIX + "noise"][:, place, None] + _SINGLE_PRECISION * np.abs(values)
    over, under = (
        nodes.where_used(each, True) for each in (values > greatest + slack, values < least - slack)
    )
    return np.logical_or(over.all(axis=1), under.all(axis=1))
