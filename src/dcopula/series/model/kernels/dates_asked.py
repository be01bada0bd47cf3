"""The dates over which a question about a model's climate is averaged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from math import comb

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.joint_law import JointLaw
from dcopula.series.kernels.folding import Folding
from dcopula.series.margins.kernels.learnt_margin import LearntMargin
from dcopula.series.margins.kernels.margin import PREFIX
from dcopula.series.margins.kernels.timing import Placement
from dcopula.series.model.kernels.coverage import STRETCHES
from dcopula.series.model.kernels.model_batches import Use

Batch = Mapping[str, np.ndarray]

_SHORTER = 1e-4  # by this share, a cell's record is not the whole model's
# A record is uneven if, by some date, it has this share of its steps more or fewer than an even one.
_UNEVEN = 0.02
_SAME_TIME = 1e-9


class Years(IntEnum):
    """How a row's years differ, which decides the dates that stand for them."""

    ALIKE = 0
    CHANGING = 1
    #: Changing, and with gaps.
    UNEVEN = 2


@dataclass(frozen=True)
class Nodes:
    """Dates that stand for many. They are the steps of `use`: all times of one year, then of the next."""

    use: Use
    #: Each one's month from 0, and its share of all dates. Once they are a batch's own, the shares have a
    #: row for each cell: 0 in a month that is left out, and NaN if it lacks what was asked for.
    month: np.ndarray
    weight: np.ndarray
    #: How many years there are.
    years: int
    #: Whether those stand for all years trained on, which in a cell with a shorter record are fewer.
    over_record: bool
    #: Whether the dates tell months apart. Otherwise one stands for all.
    by_month: bool

    def climate(self, model: Mapping[str, np.ndarray]) -> tuple[list[LearntMargin], JointLaw]:
        """The margins and the copula of a batch of the model, at these dates."""
        return self.use.climate(_in_own_time(model) if self.over_record else model)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return (self.where_used(values, 0.0) * self.weight).sum(axis=1)

    def where_used(self, values: np.ndarray | float, otherwise: float) -> np.ndarray:
        """The `values` at the dates that count."""
        return np.where(self.weight == 0, otherwise, values)


@dataclass(frozen=True)
class Period:
    """Some months of one year, or of all years."""

    #: For each kind of `Years`. One year has the first alone.
    nodes: Sequence[Nodes]
    #: The months from 0, and whether they were named, so that a cell must have them all.
    months: np.ndarray
    months_named: bool
    #: How many steps each of the twelve months has in a year; empty without dates.
    monthly_steps: np.ndarray
    #: The scaled times at which the one year starts and ends.
    year: tuple[float, float] | None

    def kinds(self, model: Batch) -> np.ndarray:
        """Each row's `Years`."""
        if self.year or PREFIX + "trend" not in model:
            return np.full(len(model["n"]), Years.ALIKE)
        lead = model["record_shares"].cumsum(axis=1) - np.arange(1, STRETCHES + 1) / STRETCHES
        changing = np.where(np.abs(lead).max(axis=1) > _UNEVEN, Years.UNEVEN, Years.CHANGING)
        return np.where(model[PREFIX + "trend"].any(axis=1), changing, Years.ALIKE)

    def nodes_of(self, model: Batch, kind: int, seen: np.ndarray) -> Nodes:
        """The dates, weighted by each row's own years, and by the months that it has `seen`."""
        nodes, seen = self.nodes[kind], seen | (not self.nodes[kind].by_month)
        weight = nodes.weight * seen[:, nodes.month]
        if kind == Years.UNEVEN:
            weight *= np.repeat(model["record_shares"], len(nodes.month) // STRETCHES, axis=1)
        total = weight.sum(axis=1)
        observed = (total > 0) & self._has_year(model)
        if self.months_named:
            observed &= seen[:, self.months].all(axis=1)
        return replace(nodes, weight=weight / np.where(observed, total, np.nan)[:, None])

    def steps_per_year(self, model: Batch) -> np.ndarray | float:
        """Each row's, in those of the months that it has; NaN without dates."""
        if "steps_per_year" in model or not len(self.monthly_steps):
            return model.get("steps_per_year", np.nan)
        return (months_seen([model])[:, self.months] * self.monthly_steps[self.months]).sum(axis=1)

    def random_dates(self, weight: np.ndarray, shares: np.ndarray, random: np.ndarray) -> Nodes:
        """A date for each column of two rows of `random` numbers.

        The times of year have this `weight`, and the stretches of the record these `shares`.
        """
        nodes = self.nodes[Years.ALIKE]
        steps, year, (chosen, _) = nodes.use.placement, nodes.use.year, _drawn(weight, random[0])
        time = steps.time[chosen] if self.year else 2.0 * np.add(*_drawn(shares, random[1])) / STRETCHES - 1.0
        use = replace(
            nodes.use,
            placement=Placement(steps.slot[chosen], time, steps.before, steps.after, steps.weight),
            year=year and replace(year, folding=Folding(year.folding.part[chosen], len(year.column))),
        )
        alike = np.full(len(chosen), 1.0 / len(chosen))
        return Nodes(use, nodes.month[chosen], alike, 1, self.year is None, nodes.by_month)

    def _has_year(self, model: Batch) -> np.ndarray | bool:
        """Whether the year meets a stretch in which the row has steps."""
        if self.year is None or "record_span" not in model:
            return True
        (first, last), shares = model["record_span"].T, model["record_shares"]
        start, end = (time - _SAME_TIME for time in self.year)
        scale = STRETCHES / np.maximum(last - first, _SAME_TIME)
        low, high, stretch = (start - first) * scale, (end - first) * scale, np.arange(STRETCHES)
        return ((stretch + 1 >= low[:, None]) & (stretch < high[:, None]) & (shares > 0)).any(axis=1)


def months_seen(models: Sequence[Batch]) -> np.ndarray:
    """For each row, which of the twelve months all the models have.

    One that does not say leaves none out. Nor does a cell without any, whose status tells of that.
    """
    seen = np.ones((len(models[0]["n"]), 12), bool)
    for own in (model["months_seen"] != 0 for model in models if "months_seen" in model):
        seen &= own | ~own.any(axis=1, keepdims=True)
    return seen


def _drawn(weight: np.ndarray, random: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index that each uniform number draws, and where from 0 to 1 it falls within that."""
    ends = np.append(0.0, weight.cumsum(dtype=float))
    ends /= ends[-1]
    index = np.searchsorted(ends, random, "right") - 1
    return index, (random - ends[index]) / np.diff(ends)[index]


def _in_own_time(model: Mapping[str, np.ndarray]) -> Results:
    """The same trends, in a time that runs from −1 to 1 over each row's own record."""
    if PREFIX + "span" not in model:
        return dict(model)
    polynomial, stretch, span = (model[PREFIX + name] for name in ("polynomial", "stretch", "span"))
    of_trends = span[..., 0].max(axis=1), span[..., 1].min(axis=1)
    first, last = model["record_span"].T if "record_span" in model else of_trends
    rows = np.flatnonzero((last > first) & (last - first < 2.0 * (1.0 - _SHORTER)))
    if not len(rows):
        return dict(model)
    middle, half = (0.5 * (last[rows] + sign * first[rows])[:, None, None] for sign in (1, -1))
    old, powers = polynomial[rows].astype(float), range(polynomial.shape[2])
    polynomial, stretch, span = polynomial.copy(), stretch.copy(), span.copy()
    for k in powers:
        terms = (comb(j, k) * middle ** (j - k) * old[:, :, j] for j in powers[k:])
        polynomial[rows, :, k] = half**k * sum(terms)
    stretch[rows], span[rows] = stretch[rows] * half[:, 0], (span[rows] - middle) / half
    return {**model, PREFIX + "polynomial": polynomial, PREFIX + "stretch": stretch, PREFIX + "span": span}
