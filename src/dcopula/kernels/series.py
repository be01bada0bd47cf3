"""What each public function of series does to one batch. Results are keyed by their variables' names."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dcopula.families.base import probabilities
from dcopula.families.numerics.compiling import is_first
from dcopula.families.numerics.normal import normal_scores
from dcopula.kernels import compound as extremes
from dcopula.kernels import correlation, empirical
from dcopula.kernels.batches import Results, once_for_empty_cells
from dcopula.kernels.copulas import Copulas
from dcopula.kernels.fitting import Fitting, fit_rows
from dcopula.kernels.flags import Flagging, flag_rows
from dcopula.kernels.global_ranks import Standing
from dcopula.kernels.groups import Members, gathered
from dcopula.kernels.pairs import Pairs, Ranked
from dcopula.kernels.preparation import Preparation, anomalies, pseudo_observations
from dcopula.kernels.ranks import drop_unpaired, rank_pairs, rank_rows
from dcopula.kernels.regression import regress
from dcopula.kernels.seasons import Seasons
from dcopula.kernels.significance import correlation_test


def anomaly(values: np.ndarray, *own: np.ndarray, preparation: Preparation) -> Results:
    return {"anomaly": anomalies(values, preparation.references([values], own)[0], preparation)}


def scaled_ranks(values: np.ndarray, *, scale: str) -> Results:
    ranking = rank_rows(values)
    return {scale: ranking.mean_ranks() if scale == "rank" else _from_uniform(ranking.uniform(), scale)}


def scaled_standing(values: np.ndarray, standing: Standing, *, scale: str) -> np.ndarray:
    ranks = standing.mean_ranks()
    return ranks if scale == "rank" else _from_uniform(np.divide(ranks, standing.total + 1, out=ranks), scale)


@once_for_empty_cells
def spearman(x: np.ndarray, y: np.ndarray) -> Results:
    return {"spearman": correlation.spearman(*rank_pairs(x, y))}


@once_for_empty_cells
def kendall(x: np.ndarray, y: np.ndarray) -> Results:
    return {"kendall": correlation.kendall(*rank_pairs(x, y))}


def pairs(*series: np.ndarray, preparation: Preparation) -> Results:
    found = pseudo_observations(series, preparation)[1]._asdict()
    # Widths that are never written take no memory.
    return {name: part for name, part in found.items() if name in ("u", "v") or part.any()}


@once_for_empty_cells
def significance(*series: np.ndarray, preparation: Preparation) -> Results:
    ranked, every = pseudo_observations(series, preparation)
    return correlation_test(Ranked.of(every) if preparation.baseline else ranked, preparation)


def fit_pairs(
    *parts: np.ndarray, fitting: Fitting, members: Sequence[np.ndarray | None], grouped: bool
) -> Results:
    given = _checked_pairs(*parts)
    models = [fit_rows(Ranked.of(given.take(steps)), fitting) for steps in members]
    return gathered(models, [], ()) if grouped else models[0]


@once_for_empty_cells
def fit_series(x: np.ndarray, y: np.ndarray, *, fitting: Fitting) -> Results:
    return fit_rows(pseudo_observations((x, y), Preparation(Seasons.one(x.shape[1])))[0], fitting)


def empirical_copula(*parts: np.ndarray, bins: int) -> Results:
    return empirical.binned(Ranked.of(_checked_pairs(*parts)), bins)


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
    curves = regress(x, y, given, quantiles, Copulas.of(model), margins, tied)
    return model | {"y_quantile" if at is None else "y_quantile_at": curves}


@once_for_empty_cells
def sweep(
    *series: np.ndarray,
    preparation: Preparation,
    fitting: Fitting,
    flagging: Flagging,
    members: Members = None,
    fitted_members: Members = None,
) -> Results:
    _compile_for_ties(fitting, flagging)
    ranked, every = pseudo_observations(series, preparation)
    if members is None or fitted_members is None:
        return _fit_and_flag(ranked, every, fitting, flagging)
    found = (
        _fit_and_flag(Ranked.of(ranked.pairs.take(fitted)), every.take(steps), fitting, flagging)
        for fitted, steps in zip(fitted_members, members, strict=True)
    )
    return gathered(found, members, ("flag", "p"))


def with_model(kernel: Callable[..., Results], *arrays: Any) -> Results:
    """`kernel(copulas, *arguments)`, from the arguments followed by the model's variables."""
    split = -len(Copulas._fields)
    return kernel(Copulas(*(column[:, 0] for column in arrays[split:])), *arrays[:split])


def flag(copulas: Copulas, *parts: np.ndarray, flagging: Flagging) -> Results:
    return flag_rows(_checked_pairs(*parts), copulas, flagging)


def conditional_quantile(copulas: Copulas, u: np.ndarray, q: np.ndarray) -> Results:
    return {"conditional_quantile": copulas.evaluate("h_inverse", u, probabilities("q", q))}


def compound(copulas: Copulas, u: np.ndarray, v: np.ndarray, *, flips: tuple[bool, bool]) -> Results:
    return extremes.rarity(
        copulas.mirrored(*flips), *_mirrored(probabilities("u", u), probabilities("v", v), flips)
    )


def joint_index(copulas: Copulas, *parts: np.ndarray, flips: tuple[bool, bool], scale: str) -> Results:
    u, v = _mirrored(*_checked_pairs(*parts)[:2], flips)
    return {"joint_index": extremes.joint_index(copulas.mirrored(*flips), u, v, scale)}


def _mirrored(u: np.ndarray, v: np.ndarray, flips: tuple[bool, bool]) -> tuple[np.ndarray, np.ndarray]:
    return 1.0 - u if flips[0] else u, 1.0 - v if flips[1] else v


def _from_uniform(uniform: np.ndarray, scale: str) -> np.ndarray:
    return uniform if scale == "uniform" else normal_scores(uniform)


def _fit_and_flag(ranked: Ranked, every: Pairs, fitting: Fitting, flagging: Flagging) -> Results:
    model = fit_rows(ranked, fitting)
    rho = np.where(np.isnan(model["kendall"]), np.nan, ranked.spearman())
    return {**model, "spearman": rho, **flag_rows(every, Copulas.of(model), flagging)}


def _compile_for_ties(fitting: Fitting, flagging: Flagging) -> None:
    """The first sweep with a family takes every path once, so that no later one has to compile."""
    for family in fitting.families:
        if is_first(f"sweep-{family.name}"):
            x = np.maximum(np.arange(24.0) * [[1], [-1]] % 7, 3)
            ranked, every = pseudo_observations(
                (x, x[::-1].copy()), Preparation(Seasons.one(24), detrend=True)
            )
            _fit_and_flag(ranked, every, Fitting((family,), "mle", "aic", 3), flagging)


def _checked_pairs(*parts: np.ndarray) -> Pairs:
    """Any part may be a single column, as the widths are where the pairs came without them."""
    shape = np.broadcast_shapes(*(part.shape for part in parts))
    full = (part if part.shape == shape else np.broadcast_to(part, shape).copy() for part in parts)
    given = Pairs(*full) if any(width.any() for width in parts[2:]) else Pairs.points(next(full), next(full))
    drop_unpaired(given.u, given.v)
    probabilities("u", given.u), probabilities("v", given.v)
    return given
