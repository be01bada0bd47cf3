"""What training, applying and predicting do to one batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.families import Family
from dcopula.series.dependence.kernels.fit_batches import fit_model
from dcopula.series.dependence.kernels.flags import Flagging, extrapolate, flag_steps
from dcopula.series.dependence.kernels.joint_law import JointLaw
from dcopula.series.dependence.kernels.seasonal_copulas import Fitted, Year, under_copulas
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.margins.kernels.learnt_margin import LearntMargin
from dcopula.series.margins.kernels.margin import PREFIX, Choices, Margin
from dcopula.series.margins.kernels.observing import Learnt, Method, learn_margins, pair_variables, place
from dcopula.series.margins.kernels.quantile_table import LARGEST_SCORE
from dcopula.series.margins.kernels.rounding import for_thresholds
from dcopula.series.margins.kernels.timing import Placement

Kind = TypeVar("Kind", bound=Margin)


@dataclass(frozen=True)
class Use:
    """What a kernel needs of a trained model beside its variables, for the steps of one call."""

    families: tuple[type[Family], ...]
    choices: tuple[Choices, ...]
    placement: Placement
    year: Year | None
    season_size: float

    def climate(self, given: Mapping[str, np.ndarray]) -> tuple[list[LearntMargin], JointLaw]:
        """A batch of the model as the law of the steps that it was learnt from."""
        margins, others = self.split(given, LearntMargin)
        return margins, JointLaw(others, self.families, self.year)

    def split(self, given: Mapping[str, np.ndarray], kind: type[Kind]) -> tuple[list[Kind], Results]:
        """A batch of the model as margins of this `kind`, and its other variables."""
        of_margins = {
            name.removeprefix(PREFIX): table for name, table in given.items() if name.startswith(PREFIX)
        }
        margins = [
            kind({name: table[:, k] for name, table in of_margins.items()}, choices, self.placement)
            for k, choices in enumerate(self.choices)
        ]
        return margins, {name: table for name, table in given.items() if not name.startswith(PREFIX)}


@once_for_empty_cells
def train(
    *series: np.ndarray,
    method: Method,
    fitting: Fitting,
    year: Year | None,
    given: Mapping[str, np.ndarray] | None = None,
) -> Results:
    learnt = learn_margins(method.learnt_from(series, given), method)
    return fit_model(learnt.to_fit, fitting, year) | learnt.corrections | kept_margins(learnt, method)


def kept_margins(learnt: Learnt, method: Method) -> Results:
    """The variables of all margins, as a model has them."""
    kept = [learner.kept(method.knots) for learner in learnt.learners]
    for learner, own, choices in zip(learnt.learners, kept, method.choices, strict=True):
        own |= for_thresholds(learner, own, choices.plain)
    return {PREFIX + name: np.stack([own[name] for own in kept], axis=1) for name in kept[0]}


def apply(*series: np.ndarray, given: Mapping[str, np.ndarray], use: Use, flagging: Flagging) -> Results:
    margins, dependence = use.split(given, Margin)
    pairs, beyond = place(series, margins)
    judge = partial(flag_steps, flagging=flagging)
    return under_copulas(judge, dependence, use.families, use.year, [*pairs, *beyond]) | pair_variables(
        pairs, beyond
    )


def predict(
    x: np.ndarray, *, given: Mapping[str, np.ndarray], use: Use, quantiles: Sequence[float]
) -> Results:
    (driver, response), dependence = use.split(given, Margin)
    placed = driver.uniform(x)
    width = np.zeros((len(x), 1)) if placed.width is None else placed.width
    extrapolated = placed.beyond & np.isfinite(placed.centre)
    steps = [placed.centre, placed.centre, width, extrapolated, placed.excess]
    curves = np.empty((*x.shape, len(quantiles)))
    for k, q in enumerate(quantiles):
        kernel = partial(_conditional_quantile, q=q, season_size=use.season_size)
        found = under_copulas(kernel, dependence, use.families, use.year, steps)
        curves[..., k] = response.quantile(found["v"], found["excess"], extrapolated)
    return {"y_quantile": curves}


def _conditional_quantile(
    fitted: Fitted,
    u: np.ndarray,
    _: np.ndarray,
    width: np.ndarray,
    extrapolated: np.ndarray,
    u_excess: np.ndarray,
    *,
    q: float,
    season_size: float,
) -> Results:
    """The v at which `apply` would give p = q, and its excess score."""
    v, excess, at = (
        fitted.copulas.conditional_inverse(u, width, q),
        np.zeros(u.shape),
        np.nonzero(extrapolated),
    )
    if len(at[0]):
        mean, spread = extrapolate(fitted, u[at], u_excess[at], at[0], season_size)
        score = mean + spread * special.ndtri(q)
        held = np.clip(score, -LARGEST_SCORE, LARGEST_SCORE)
        v[at], excess[at] = special.ndtr(held), score - held
    return {"v": v, "excess": excess}
