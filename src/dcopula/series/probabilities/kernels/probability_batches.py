"""What the questions to a fitted copula do to one batch."""

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.families.base import probabilities
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.flags import Flagging, flag_rows
from dcopula.series.dependence.kernels.selection import Fitting, fit_rows
from dcopula.series.kernels.pairs import checked_pairs
from dcopula.series.margins.kernels.preparation import Preparation, pseudo_observations
from dcopula.series.margins.kernels.seasonal_moments import Seasons
from dcopula.series.probabilities.kernels import rarity
from dcopula.series.probabilities.kernels.regression_curves import regress


@once_for_empty_cells
def quantile_regression(
    x: np.ndarray,
    y: np.ndarray,
    *,
    quantiles: np.ndarray,
    at: np.ndarray | None,
    margins: tuple,
    fitting: Fitting,
) -> Results:
    given = x.copy() if at is None else np.tile(at, (len(x), 1))
    ranked, _ = pseudo_observations((x, y), Preparation(Seasons.one(x.shape[1]), margins=margins))
    model, tied = fit_rows(ranked, fitting), ranked.tied_rows()
    curves = regress(x, y, given, quantiles, Copulas.of(model, fitting.families), margins, tied)
    return model | {"y_quantile" if at is None else "y_quantile_at": curves}


def flag(copulas: Copulas, *parts: np.ndarray, flagging: Flagging) -> Results:
    return flag_rows(checked_pairs(*parts), copulas, flagging)


def conditional_quantile(copulas: Copulas, u: np.ndarray, q: np.ndarray) -> Results:
    return {"conditional_quantile": copulas.evaluate("h_inverse", u, probabilities("q", q))}


def compound(copulas: Copulas, u: np.ndarray, v: np.ndarray, *, flips: tuple[bool, bool]) -> Results:
    return rarity.rarity(
        copulas.mirrored(*flips), *_mirrored(probabilities("u", u), probabilities("v", v), flips)
    )


def joint_index(copulas: Copulas, *parts: np.ndarray, flips: tuple[bool, bool], scale: str) -> Results:
    u, v = _mirrored(*checked_pairs(*parts)[:2], flips)
    return {"joint_index": rarity.joint_index(copulas.mirrored(*flips), u, v, scale)}


def _mirrored(u: np.ndarray, v: np.ndarray, flips: tuple[bool, bool]) -> tuple[np.ndarray, np.ndarray]:
    return 1.0 - u if flips[0] else u, 1.0 - v if flips[1] else v
