"""What each public function of series does to one batch. Results are keyed by their variables' names."""

import numpy as np
from scipy import special

from dcopula.families import FITTED
from dcopula.families.base import probabilities
from dcopula.kernels import correlation
from dcopula.kernels.fitting import Fitting, fit_rows
from dcopula.kernels.flags import Flagging, flag_rows
from dcopula.kernels.pairs import Pairs, pseudo_observations
from dcopula.kernels.ranks import drop_unpaired, rank_pairs, rank_rows
from dcopula.kernels.seasons import Seasons, standardize

Results = dict[str, np.ndarray]


def anomaly(values: np.ndarray, *, seasons: Seasons) -> Results:
    return {"anomaly": standardize(values, seasons)}


def rank(values: np.ndarray) -> Results:
    return {"rank": rank_rows(values).mean_ranks()}


def uniform(values: np.ndarray) -> Results:
    return {"uniform": rank_rows(values).uniform()}


def normal_score(values: np.ndarray) -> Results:
    return {"normal_score": special.ndtri(rank_rows(values).uniform())}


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


def flag(theta: np.ndarray, *parts: np.ndarray, flagging: Flagging) -> Results:
    return flag_rows(_checked_pairs(*parts), FITTED["frank"], theta[:, 0].copy(), flagging)


def sweep(x: np.ndarray, y: np.ndarray, *, seasons: Seasons, fitting: Fitting, flagging: Flagging) -> Results:
    ranked, *rankings = pseudo_observations(x, y, seasons)
    model = fit_rows(ranked, correlation.kendall(*rankings), fitting)
    rho = np.where(np.isnan(model["kendall"]), np.nan, correlation.spearman(*rankings))
    return {**model, "spearman": rho, **flag_rows(ranked, fitting.family, model["theta"], flagging)}


def _checked_pairs(u: np.ndarray, v: np.ndarray, u_width: np.ndarray, v_width: np.ndarray) -> Pairs:
    drop_unpaired(u, v)
    return Pairs(probabilities("u", u), probabilities("v", v), u_width, v_width)
