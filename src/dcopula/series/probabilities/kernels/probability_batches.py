"""What the questions to a fitted copula do to one batch. The model's variables come in `given`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.families import Family
from dcopula.families.base import probabilities
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.fit_batches import fit_model
from dcopula.series.dependence.kernels.flags import Flagging, flag_steps
from dcopula.series.dependence.kernels.seasonal_copulas import (
    Fitted,
    Year,
    by_part,
    varying_rows,
)
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.dependence.kernels.vines import under_copulas, under_vines
from dcopula.series.kernels.folding import Folding
from dcopula.series.kernels.pairs import checked_pairs
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.kernels.observing import Method, learn_margins
from dcopula.series.probabilities.kernels import joint_levels, rarity
from dcopula.series.probabilities.kernels.regression_curves import regress

Families = tuple[type[Family], ...]
Given = Mapping[str, np.ndarray]


@once_for_empty_cells
def quantile_regression(
    x: np.ndarray,
    y: np.ndarray,
    *,
    quantiles: np.ndarray,
    at: np.ndarray | None,
    choices: Sequence[Choices],
    fitting: Fitting,
    folding: Folding | None,
) -> Results:
    """With a `folding`, each part of the year is taken as if it were all."""
    if folding:
        x, y = folding.fold(x), folding.fold(y)
    given = x.copy() if at is None else np.tile(at, (len(x), 1))
    ranked = learn_margins((x, y), Method.as_they_are(x.shape[1], choices)).to_fit
    margins = choices[0].margin, choices[1].margin
    model = fit_model(ranked, fitting, None)
    curves = regress(x, y, given, quantiles, Copulas.of(model, fitting.families), margins, ranked.tied_rows())
    found = model | {"y_quantile" if at is None else "y_quantile_at": curves}
    return folding.unfold(found, ("y_quantile",)) if folding else found


def flag(
    *parts: np.ndarray, given: Given, families: Families, year: Year | None, flagging: Flagging
) -> Results:
    steps = [*checked_pairs(*parts[:4]), *map(np.nan_to_num, parts[4:])]
    return under_vines(partial(flag_steps, flagging=flagging), given, families, year, steps)


def conditional_quantile(
    u: np.ndarray, q: np.ndarray, *, given: Given, families: Families, year: Year | None
) -> Results:
    def inverse(fitted: Fitted, u: np.ndarray, q: np.ndarray) -> Results:
        return {"conditional_quantile": fitted.copulas.evaluate("h_inverse", u, q)}

    return under_copulas(inverse, given, families, year, np.broadcast_arrays(u, probabilities("q", q)))


def compound(
    u: np.ndarray,
    v: np.ndarray,
    *,
    given: Given,
    families: Families,
    year: Year | None,
    flips: tuple[bool, bool],
) -> Results:
    """With each step under its own month's copula and masses."""
    thresholds = np.broadcast_arrays(probabilities("u", u), probabilities("v", v))
    return rarity.measures(
        under_copulas(partial(rarity.chances, flips=flips), given, families, year, thresholds), flips
    )


def compound_over_year(
    u: np.ndarray,
    v: np.ndarray,
    *,
    given: Given,
    families: Families,
    year: Year,
    weights: np.ndarray,
    flips: tuple[bool, bool],
) -> Results:
    """The mean over the months of `year`, by these `weights`, without those in which a row has no pairs."""
    thresholds = np.broadcast_arrays(probabilities("u", u), probabilities("v", v))
    found = rarity.chances(Fitted.of(given, families), *thresholds, flips=flips)
    if len(rows := varying_rows(given, year)):
        seen = given["has_pairs"][rows] if "has_pairs" in given else np.ones((1, len(weights)))
        total = (seen * weights).sum(axis=1, keepdims=True)
        own = (seen * weights / np.where(total > 0, total, np.nan))[..., None]
        repeated = (np.repeat(each[rows], len(weights), axis=0) for each in thresholds)
        for name, by_month in rarity.chances(
            by_part(given, families, year, rows), *repeated, flips=flips
        ).items():
            found[name][rows] = (by_month.reshape(len(rows), len(weights), -1) * own).sum(axis=1)
    return rarity.measures(found, flips)


def joint_index(
    *parts: np.ndarray,
    given: Given,
    families: Families,
    year: Year | None,
    flips: tuple[bool, bool],
    scale: str,
) -> Results:
    kernel = partial(joint_levels.joint_index, flips=flips, scale=scale)
    return under_copulas(kernel, given, families, year, checked_pairs(*parts))
