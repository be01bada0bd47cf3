"""What fitting does to one batch, for any `per`."""

from collections.abc import Mapping, Sequence

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula._numerics.compiling import kernel
from dcopula.series.dependence.kernels import empirical
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.seasonal_copulas import (
    ENDS,
    Year,
    follows_season,
    kendall_of_waves,
    with_kendall,
)
from dcopula.series.dependence.kernels.selection import Fitting, fit_rows
from dcopula.series.dependence.kernels.vine_search import fit_vine
from dcopula.series.dependence.kernels.vines import by_pair
from dcopula.series.kernels.pairs import Known, Ranked, checked_pairs, reaches_ends
from dcopula.series.margins.kernels.margin import Choices
from dcopula.series.margins.kernels.observing import Learnt, Method, learn_margins


def fit_model(ranked: Ranked, fitting: Fitting, year: Year | None) -> Results:
    """The model's variables, and `spearman`. Parts of the year that are fitted separately are an axis."""
    if year and year.separate:
        return year.folding.unfold(fit_model(Ranked.of(ranked.pairs.folded(year.folding)), fitting, None))
    model = fit_rows(ranked, fitting, year if year and year.waves is not None else None)
    rows, steps = ranked.pairs.u.shape
    model["spearman"] = np.where(np.isnan(model["kendall"]), np.nan, ranked.spearman())
    month = year.column[year.folding.part] if year else np.zeros(steps, np.int64)
    if year:
        model["has_pairs"] = _has_pairs(ranked.pairs.u, month, month.max() + 1)
    if ranked.pairs.u_width.shape[1] == steps:
        pooled = month * (year is not None and year.own_masses)
        mass = _masses(*ranked.pairs, pooled, pooled.max() + 1)
        model["mass"] = np.broadcast_to(mass, (rows, month.max() + 1, len(ENDS))) if year else mass[:, 0]
    return model | _taus(model, fitting, year)


def fit_learnt(learnt: Learnt, fitting: Fitting, year: Year | None) -> Results:
    """The same for two to four variables."""
    if len(learnt.variables) == 2:
        return fit_model(learnt.to_fit, fitting, year)
    if year and year.separate:
        folded = [
            Known(year.folding.fold(centre), year.folding.fold(w, 0.0)) for centre, w in learnt.variables
        ]
        return year.folding.unfold(_fit_vine(folded, fitting, None))
    return _fit_vine(learnt.variables, fitting, year)


def _fit_vine(variables: list[Known], fitting: Fitting, year: Year | None) -> Results:
    model = fit_vine(variables, fitting, year if year and year.waves is not None else None)
    taus = [_taus(pair, fitting, year) for pair in by_pair(model, fitting.families, year)]
    return model | {name: np.stack([own[name] for own in taus], axis=1) for name in taus[0]}


def _taus(model: Mapping[str, np.ndarray], fitting: Fitting, year: Year | None) -> Results:
    """The τ of one pair's copula, and where that may follow the season its τ in each month."""
    copulas = Copulas.of(model, fitting.families)
    found = {"tau": copulas.kendall()}
    if year and year.monthly_waves is not None:
        months = year.monthly_waves.shape[1]
        found["tau_by_month"] = np.repeat(found["tau"][:, None], months, axis=1)
        if len(rows := np.flatnonzero(follows_season(model["tau_waves"]))):
            tau = kendall_of_waves(model["tau_waves"][rows], year.monthly_waves).ravel()
            each = with_kendall(copulas.rows(np.repeat(rows, months)), tau)
            found["tau_by_month"][rows] = each.kendall().reshape(-1, months)
    return found


def fit_pairs(*parts: np.ndarray, fitting: Fitting, year: Year | None) -> Results:
    return fit_model(Ranked.of(checked_pairs(*parts)), fitting, year)


@once_for_empty_cells
def fit_series(
    x: np.ndarray, y: np.ndarray, *, choices: Sequence[Choices], fitting: Fitting, year: Year | None
) -> Results:
    """Series are taken as they are, so each part that is fitted separately is ranked on its own."""
    if year and year.separate:
        return year.folding.unfold(
            fit_series(
                year.folding.fold(x), year.folding.fold(y), choices=choices, fitting=fitting, year=None
            )
        )
    return fit_model(learn_margins((x, y), Method.as_they_are(x.shape[1], choices)).to_fit, fitting, year)


def empirical_copula(*parts: np.ndarray, bins: int) -> Results:
    return empirical.binned(Ranked.of(checked_pairs(*parts)), bins)


@kernel
def _has_pairs(u: np.ndarray, month: np.ndarray, months: int) -> np.ndarray:
    found = np.zeros((len(u), months), np.bool_)
    for row in range(len(u)):
        lacking = months
        for step in range(u.shape[1]):
            here = np.uint64(month[step])
            if not found[row, here] and np.isfinite(u[row, step]):
                found[row, here], lacking = True, lacking - 1
                if not lacking:
                    break
    return found


@kernel
def _masses(
    u: np.ndarray, v: np.ndarray, u_width: np.ndarray, v_width: np.ndarray, month: np.ndarray, months: int
) -> np.ndarray:
    """The share of each month's pairs whose tied interval reaches each of the ends."""
    shares, count = np.zeros((len(u), months, len(ENDS))), np.empty(months)
    for row in range(len(u)):
        count[:] = 0.0
        for step in range(u.shape[1]):
            here = np.uint64(month[step])
            count[here] += np.isfinite(u[row, step])
            reached = reaches_ends(u[row, step], u_width[row, step]) + reaches_ends(
                v[row, step], v_width[row, step]
            )
            for end in range(len(ENDS)):
                shares[row, here, end] += reached[end]
        for k in range(months):
            shares[row, k] /= max(count[k], 1.0)
    return shares
