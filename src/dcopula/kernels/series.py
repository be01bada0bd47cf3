"""What each public function of series does to one batch. Results are keyed by their variables' names."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from dcopula.families import FITTED, Family
from dcopula.families.base import probabilities
from dcopula.kernels import correlation
from dcopula.kernels.fitting import Fitting, fit_rows
from dcopula.kernels.flags import Flagging, flag_rows
from dcopula.kernels.global_ranks import Standing
from dcopula.kernels.pairs import Pairs, pseudo_observations
from dcopula.kernels.ranks import drop_unpaired, rank_pairs, rank_rows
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


def pairs(x: np.ndarray, y: np.ndarray, *, seasons: Seasons) -> Results:
    return pseudo_observations(x, y, seasons)[0]._asdict()


def fit_pairs(*parts: np.ndarray, fitting: Fitting) -> Results:
    given = _checked_pairs(*parts)
    return fit_rows(given, correlation.kendall(*rank_pairs(given.u, given.v)), fitting)


def fit_series(x: np.ndarray, y: np.ndarray, *, seasons: Seasons, fitting: Fitting) -> Results:
    ranked, *rankings = pseudo_observations(x, y, seasons)
    return fit_rows(ranked, correlation.kendall(*rankings), fitting)


def flag(*arrays: np.ndarray, flagging: Flagging) -> Results:
    *parts, code, theta = arrays
    given = _checked_pairs(*parts)
    flags = np.full(given.u.shape, np.nan)
    for family, rows in _by_family(code[:, 0]):
        some = Pairs(*(part[rows] for part in given))
        flags[rows] = flag_rows(some, family, theta[rows, 0], flagging)["flag"]
    return {"flag": flags}


def conditional_quantile(u: np.ndarray, q: np.ndarray, code: np.ndarray, theta: np.ndarray) -> Results:
    quantiles = np.full(np.broadcast_shapes(u.shape, q.shape), np.nan)
    for family, rows in _by_family(code[:, 0]):
        quantiles[rows] = family(theta[rows]).h_inverse(
            probabilities("u", u[rows]), probabilities("q", q[rows])
        )
    return {"conditional_quantile": quantiles}


def sweep(x: np.ndarray, y: np.ndarray, *, seasons: Seasons, fitting: Fitting, flagging: Flagging) -> Results:
    ranked, *rankings = pseudo_observations(x, y, seasons)
    model = fit_rows(ranked, correlation.kendall(*rankings), fitting)
    rho = np.where(np.isnan(model["kendall"]), np.nan, correlation.spearman(*rankings))
    return {**model, "spearman": rho, **flag_rows(ranked, fitting.family, model["theta"], flagging)}


def _by_family(codes: np.ndarray) -> Iterator[tuple[type[Family], np.ndarray]]:
    """Each family that occurs, with its rows."""
    known = {family.code: family for family in FITTED.values()}
    for code in np.unique(codes[codes >= 0]):
        if code not in known:
            choices = ", ".join(f"{family.code} ({family.name})" for family in known.values())
            raise ValueError(f"The model has the family code {code:g}, but the codes are: {choices}.")
        yield known[code], np.flatnonzero(codes == code)


def _checked_pairs(*parts: np.ndarray) -> Pairs:
    """Any part may be a single column, as the widths are where the pairs came without them."""
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    given = Pairs(*(part if part.shape == shape else np.broadcast_to(part, shape).copy() for part in parts))
    drop_unpaired(given.u, given.v)
    probabilities("u", given.u), probabilities("v", given.v)
    return given
