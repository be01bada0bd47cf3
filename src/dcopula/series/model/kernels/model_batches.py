"""What training, applying and predicting do to one batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import special

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.families import Family
from dcopula.series.dependence.kernels.fit_batches import fit_learnt
from dcopula.series.dependence.kernels.flags import Flagging, extrapolate, flag_steps, with_unseen
from dcopula.series.dependence.kernels.joint_law import JointLaw
from dcopula.series.dependence.kernels.seasonal_copulas import Year
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.dependence.kernels.sides import Within
from dcopula.series.dependence.kernels.vines import Vine, quantile_given, under_vines
from dcopula.series.kernels.pairs import Known
from dcopula.series.margins.kernels.learnt_margin import LearntMargin
from dcopula.series.margins.kernels.margin import PREFIX, Choices, Margin
from dcopula.series.margins.kernels.observing import (
    Learnt,
    Method,
    as_pairs,
    learn_margins,
    pair_variables,
    place,
)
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
        # Only a variable in the middle of a vine needs its masses, and neither end of a pair is one.
        bodies = [margin.body() if len(margins) > 2 else None for margin in margins]
        return margins, JointLaw(
            others, self.families, self.year, [each and Within(*each) for each in bodies]
        )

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
    return fit_learnt(learnt, fitting, year) | learnt.corrections | kept_margins(learnt, method)


def kept_margins(learnt: Learnt, method: Method) -> Results:
    """The variables of all margins, as a model has them."""
    kept = [learner.kept(method.knots) for learner in learnt.learners]
    for learner, own, choices in zip(learnt.learners, kept, method.choices, strict=True):
        own |= for_thresholds(learner, own, choices.plain)
    return {PREFIX + name: np.stack([own[name] for own in kept], axis=1) for name in kept[0]}


def apply(*series: np.ndarray, given: Mapping[str, np.ndarray], use: Use, flagging: Flagging) -> Results:
    margins, dependence = use.split(given, Margin)
    placed = place(series, margins)
    found = under_vines(partial(flag_steps, flagging=flagging), dependence, use.families, use.year, placed)
    return found | (pair_variables(*as_pairs(placed)) if len(series) == 2 else {})


def predict(
    *drivers: np.ndarray, given: Mapping[str, np.ndarray], use: Use, quantiles: Sequence[float]
) -> Results:
    margins, dependence = use.split(given, Margin)
    placed = place(drivers, margins)
    kernel = partial(_conditional_quantiles, quantiles=quantiles, season_size=use.season_size)
    found = under_vines(kernel, dependence, use.families, use.year, [placed[0], *placed])
    curves = np.empty((*placed[0].shape, len(quantiles)))
    for k in range(len(quantiles)):
        curves[..., k] = margins[-1].quantile(found[f"v{k}"], found[f"excess{k}"], placed[2 * len(drivers)])
    return {"y_quantile": curves}


def _conditional_quantiles(
    vine: Vine, _: np.ndarray, *parts: np.ndarray, quantiles: Sequence[float], season_size: float
) -> Results:
    """For each q, the v at which `apply` would give p = q, and its excess. `place` gives the `parts`."""
    count, found = vine.size - 1, dict[str, np.ndarray]()
    drivers, (extrapolated, *excess) = list(map(Known, parts[:count], parts[count:])), parts[2 * count :]
    leading = vine.leading_to(count, vine.conditionals(vine.known_by_place(drivers)))
    at = np.nonzero(with_unseen(extrapolated, leading))
    mean, spread = extrapolate(vine, drivers, excess, at, season_size) if len(at[0]) else np.empty((2, 0))
    for k, q in enumerate(quantiles):
        v, beyond = quantile_given(leading, q), np.zeros(extrapolated.shape)
        score = mean + spread * special.ndtri(q)
        held = np.clip(score, -LARGEST_SCORE, LARGEST_SCORE)
        v[at], beyond[at] = special.ndtr(held), score - held
        found |= {f"v{k}": v, f"excess{k}": beyond}
    return found
