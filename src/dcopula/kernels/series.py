"""What each public function of series does to one batch. Results are keyed by their variables' names."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from dcopula.families.base import probabilities
from dcopula.families.numerics.compiling import is_first
from dcopula.kernels import correlation, empirical
from dcopula.kernels.copulas import Copulas
from dcopula.kernels.fitting import Fitting, fit_rows
from dcopula.kernels.flags import Flagging, flag_rows
from dcopula.kernels.global_ranks import Standing
from dcopula.kernels.pairs import Pairs, Preparation, Ranked, pseudo_observations
from dcopula.kernels.ranks import drop_unpaired, rank_pairs, rank_rows
from dcopula.kernels.regression import regress
from dcopula.kernels.seasons import Seasons, standardize

Results = dict[str, np.ndarray]


def anomaly(values: np.ndarray, *, seasons: Seasons) -> Results:
    return {"anomaly": standardize(values, seasons)}


def scaled_ranks(values: np.ndarray, *, scale: str) -> Results:
    ranking = rank_rows(values)
    return {scale: ranking.mean_ranks() if scale == "rank" else _from_uniform(ranking.uniform(), scale)}


def scaled_standing(values: np.ndarray, standing: Standing, *, scale: str) -> np.ndarray:
    ranks = standing.mean_ranks()
    return ranks if scale == "rank" else _from_uniform(np.divide(ranks, standing.total + 1, out=ranks), scale)


def _from_uniform(uniform: np.ndarray, scale: str) -> np.ndarray:
    return uniform if scale == "uniform" else special.ndtri(uniform, out=uniform)


def spearman(x: np.ndarray, y: np.ndarray) -> Results:
    return {"spearman": correlation.spearman(*rank_pairs(x, y))}


def kendall(x: np.ndarray, y: np.ndarray) -> Results:
    return {"kendall": correlation.kendall(*rank_pairs(x, y))}


def pairs(x: np.ndarray, y: np.ndarray, *, preparation: Preparation) -> Results:
    return pseudo_observations(x, y, preparation).pairs._asdict()


def fit_pairs(*parts: np.ndarray, fitting: Fitting) -> Results:
    return fit_rows(Ranked.of(_checked_pairs(*parts)), fitting)


def fit_series(x: np.ndarray, y: np.ndarray, *, preparation: Preparation, fitting: Fitting) -> Results:
    return fit_rows(pseudo_observations(x, y, preparation), fitting)


def empirical_copula(u: np.ndarray, v: np.ndarray, *, bins: int) -> Results:
    return empirical.binned(*rank_pairs(*_checked_pairs(u, v, *np.zeros((2, 1, 1)))[:2]), bins)


def flag(*arrays: np.ndarray, flagging: Flagging) -> Results:
    return flag_rows(_checked_pairs(*arrays[:4]), _copulas(arrays[4:]), flagging)


def conditional_quantile(u: np.ndarray, q: np.ndarray, *model: np.ndarray) -> Results:
    return {"conditional_quantile": _copulas(model).evaluate("h_inverse", u, probabilities("q", q))}


def quantile_regression(
    x: np.ndarray,
    y: np.ndarray,
    *,
    quantiles: np.ndarray,
    at: np.ndarray | None,
    preparation: Preparation,
    fitting: Fitting,
) -> Results:
    given = x.copy() if at is None else np.tile(at, (len(x), 1))
    ranked = pseudo_observations(x, y, preparation)
    model, tied = fit_rows(ranked, fitting), ranked.pairs.u_width.any(axis=1)
    curves = regress(x, y, given, quantiles, Copulas.of(model), preparation.margins, tied)
    return model | {"y_quantile": curves, "y_quantile_at": curves}


def sweep(
    x: np.ndarray, y: np.ndarray, *, preparation: Preparation, fitting: Fitting, flagging: Flagging
) -> Results:
    _compile_for_ties(fitting, flagging)
    return _sweep(x, y, preparation, fitting, flagging)


def _sweep(
    x: np.ndarray, y: np.ndarray, preparation: Preparation, fitting: Fitting, flagging: Flagging
) -> Results:
    ranked = pseudo_observations(x, y, preparation)
    model = fit_rows(ranked, fitting)
    rho = np.where(np.isnan(model["kendall"]), np.nan, correlation.spearman(ranked.x, ranked.y))
    return {**model, "spearman": rho, **flag_rows(ranked.pairs, Copulas.of(model), flagging)}


def _compile_for_ties(fitting: Fitting, flagging: Flagging) -> None:
    """The first sweep with a family takes every path once, so that no later one has to compile."""
    for family in fitting.families:
        if is_first(f"sweep-{family.name}"):
            x = np.maximum(np.arange(24.0) * [[1], [-1]] % 7, 3)
            preparation = Preparation(Seasons(np.zeros(24, int)))
            _sweep(x, x[::-1].copy(), preparation, Fitting((family,), "mle", "aic", 3), flagging)


def _copulas(columns: Sequence[np.ndarray]) -> Copulas:
    return Copulas(*(column[:, 0] for column in columns))


def _checked_pairs(*parts: np.ndarray) -> Pairs:
    """Any part may be a single column, as the widths are where the pairs came without them."""
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    given = Pairs(*(part if part.shape == shape else np.broadcast_to(part, shape).copy() for part in parts))
    drop_unpaired(given.u, given.v)
    probabilities("u", given.u), probabilities("v", given.v)
    return given
