"""The dates over which a question about a model's climate is averaged."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import comb

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.dependence.kernels.joint_law import JointLaw
from dcopula.series.margins.kernels.learnt_margin import LearntMargin
from dcopula.series.margins.kernels.margin import PREFIX
from dcopula.series.model.kernels.model_batches import Use

_SHORTER = 1e-4  # by this share, a cell's record is not the whole model's


@dataclass(frozen=True)
class Nodes:
    """Dates that stand for many. They are the steps of `use`: all times of one year, then of the next."""

    use: Use
    #: Each one's month from 0, and its share of all dates.
    month: np.ndarray
    weight: np.ndarray
    #: How many years there are.
    years: int
    #: Whether those stand for all years trained on, which in a cell with a shorter record are fewer.
    over_record: bool

    def climate(self, model: Mapping[str, np.ndarray]) -> tuple[list[LearntMargin], JointLaw]:
        """The margins and the copula of a batch of the model, at these dates."""
        return self.use.climate(_in_own_time(model) if self.over_record else model)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return (values * self.weight).sum(axis=1)


@dataclass(frozen=True)
class Period:
    """Some months of one year, or of all years."""

    #: For a row with a trend, and for one whose years are all alike.
    changing: Nodes
    steady: Nodes
    #: How many steps those months have in a year; NaN without dates.
    steps_per_year: float


def has_trend(model: Mapping[str, np.ndarray]) -> np.ndarray:
    kinds = model.get(PREFIX + "trend")
    return np.zeros(len(model["n"]), bool) if kinds is None else np.asarray(kinds.any(axis=1))


def _in_own_time(model: Mapping[str, np.ndarray]) -> Results:
    """The same trends, in a time that runs from −1 to 1 over each row's own record."""
    if PREFIX + "span" not in model:
        return dict(model)
    polynomial, stretch, span = (model[PREFIX + name] for name in ("polynomial", "stretch", "span"))
    first, last = span[..., 0].max(axis=1), span[..., 1].min(axis=1)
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
