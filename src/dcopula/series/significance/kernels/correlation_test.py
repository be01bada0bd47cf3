"""Tests ρ against independence, allowing for memory, and controls false discoveries."""

import numpy as np
from scipy import fft, special

from dcopula._numerics import correlation
from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula._numerics.normal import normal_scores
from dcopula._numerics.ranks import rank_rows
from dcopula.series.kernels.folding import Folding
from dcopula.series.kernels.serial import memory_of
from dcopula.series.margins.kernels.observing import Method, learn_margins
from dcopula.series.margins.kernels.seasonal_moments import Moments
from dcopula.series.margins.kernels.timing import Seasons

_FEWEST_EFFECTIVE = 4.0
# Memory is summed over the lags up to this share of a series. Longer ones would add more noise than signal.
_LAGS = 0.2
_STANDARD_ERRORS = 3.0  # by which the days' means must change ρ


@once_for_empty_cells
def significance(
    *series: np.ndarray, method: Method, members: int, forced: bool, months: Folding, parts: Folding | None
) -> Results:
    """Each row has so many `members`, one after the other. What they share is taken out if it is `forced`.

    `months` groups the steps by calendar month, and `parts` by part of the year and then by member.
    """
    ranked = learn_margins(series, method).to_fit
    tied = ranked.tied_rows()
    scores = ranked.scores(tied)
    by_day = np.zeros(len(scores[0]), bool)
    if method.seasons.windows.shape[1] > 1:
        scores, by_day = _without_shared_cycle(scores, method.seasons)
    if forced:
        scores = [_own_weather(each, members) for each in scores]
    weights = [_variance_by_month(each, months) for each in scores] if forced or np.any(tied) else []
    # The seasons' means, and their slopes if there are any, use up a step each.
    groups = parts.count // members if parts else 1
    used = (method.seasons.count * (1 + (method.choices[0].detrend is True)) - 1) / groups
    days = np.repeat(by_day * len(method.seasons.windows), groups) / groups
    if parts:
        scores, weights = (
            [parts.fold(each).reshape(len(each) * groups, -1) for each in group]
            for group in (scores, weights)
        )

    rho, n = correlation.pearson(*scores), np.isfinite(scores[0]).sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):  # in rows without pairs
        memory = np.maximum(_inflation(scores[0], scores[1], members), 1.0)
        # The lags that are summed have a part of those used steps already.
        effective = np.maximum(n - (1.0 - 2.0 * _LAGS) * (used / memory + days), 0.0) / memory + 0.0 * rho
        if weights:
            uneven = np.repeat(forced | tied[0] & tied[1], groups)
            effective /= np.where(
                uneven, _shared_unevenness(weights[0], weights[1], np.isfinite(scores[0])), 1.0
            )
    freedom = np.where(effective >= _FEWEST_EFFECTIVE, effective - 2.0, np.nan)
    found = {
        "spearman": rho,
        "n_effective": effective,
        "p_value": special.betainc(0.5 * freedom, 0.5, 1 - rho**2),
    }
    return {name: values.reshape(len(series[0]), -1) for name, values in found.items()} if parts else found


def discoveries(p: np.ndarray, *, fdr: float) -> np.ndarray:
    """Which p-values pass Benjamini and Hochberg's procedure. NaN is no test, and does not count."""
    ordered = np.sort(p[np.isfinite(p)])
    passing = ordered[ordered * len(ordered) <= fdr * np.arange(1, len(ordered) + 1)]
    return np.asarray(p <= passing.max(initial=-1.0))


def _centred(values: np.ndarray, axis: int) -> np.ndarray:
    """Less their mean along an axis, and 0 where they are missing."""
    valid = np.isfinite(values)
    filled = np.where(valid, values, 0.0)
    return filled - valid * (filled.sum(axis, keepdims=True) / np.maximum(valid.sum(axis, keepdims=True), 1))


def _without_shared_cycle(scores: list[np.ndarray], seasons: Seasons) -> tuple[list[np.ndarray], np.ndarray]:
    """The scores, less each day's own mean in the rows where those means go together; and these rows.

    A monsoon or a thaw can set in within days, and windows of a month leave some of that in both series.
    """
    alone = np.arange(len(seasons.windows))[:, None]
    each_day = Seasons(seasons.slot, seasons.time, alone, seasons.phase, seasons.per_year)
    days = [Moments.of(each, each_day) for each in scores]
    rest = [each - own.mean.take(seasons.slot, axis=1) for each, own in zip(scores, days, strict=True)]
    with np.errstate(divide="ignore", invalid="ignore"):  # in rows without pairs
        gain = (correlation.pearson(*scores) - correlation.pearson(*rest)) * days[0].size.sum(axis=1)
        memory = np.minimum(*map(memory_of, rest))
        rows = gain**2 > _STANDARD_ERRORS**2 * len(seasons.windows) * memory
    return [np.where(rows[:, None], own + 0.5, each) for own, each in zip(rest, scores, strict=True)], rows


def _own_weather(uniform: np.ndarray, members: int) -> np.ndarray:
    """The ranks of what the ensemble's mean leaves of the normal scores."""
    scores = normal_scores(uniform.copy()).reshape(len(uniform), members, -1)
    return rank_rows((_centred(scores, axis=1) + 0.0 * scores).reshape(uniform.shape)).uniform()


def _variance_by_month(scores: np.ndarray, months: Folding) -> np.ndarray:
    """At each step, the variance in its month."""
    folded = months.fold(scores)
    variance = (_centred(folded, axis=1) ** 2).sum(axis=1) / np.maximum(np.isfinite(folded).sum(axis=1), 1)
    return variance.reshape(len(scores), -1).take(months.part, axis=1)


def _shared_unevenness(a: np.ndarray, b: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Where both series vary in the same months alone, as with a dry season, only those months count."""
    a, b = np.where(valid, a, 0.0), np.where(valid, b, 0.0)
    return np.maximum(valid.sum(axis=1) * (a * b).sum(axis=1) / (a.sum(axis=1) * b.sum(axis=1)), 1.0)


def _inflation(x: np.ndarray, y: np.ndarray, members: int) -> np.ndarray:
    """By how much memory multiplies the variance of the correlation of independent series.

    It is Bartlett's Σ ρₓ(k) ρᵧ(k) over the lags k of either sign: for the ensemble's mean, and for the rest.
    """
    valid = np.isfinite(x)
    (x_mean, x_rest), (y_mean, y_rest) = (_lagged_sums(_centred(each, axis=1), members) for each in (x, y))
    gappy = ~valid.all(axis=1)
    pairs = np.tile(members * (x.shape[1] // members - np.arange(x_mean.shape[1], dtype=float)), (len(x), 1))
    pairs[gappy] = np.rint(np.add(*_lagged_sums(valid[gappy].astype(float), members)))
    terms = (x_mean * y_mean + x_rest * y_rest / max(members - 1, 1)) * members / np.maximum(pairs, 1.0)
    squares = (x_mean + x_rest)[:, 0] * (y_mean + y_rest)[:, 0]
    return (2.0 * terms.sum(axis=1) - terms[:, 0]) * pairs[:, 0] / squares


def _lagged_sums(values: np.ndarray, members: int) -> tuple[np.ndarray, np.ndarray]:
    """Σ aₜ aₜ₊ₖ over all members, in two parts: that of their mean, and the rest."""
    steps = values.shape[1] // members
    lags = int(_LAGS * steps) + 1
    length = fft.next_fast_len(steps + lags, real=True)
    spectra = fft.rfft(values.reshape(len(values), members, steps), length)

    def sums(each: np.ndarray) -> np.ndarray:
        return fft.irfft((each.real**2 + each.imag**2).sum(axis=1), length)[:, :lags]

    every = sums(spectra)
    shared = sums(spectra.sum(axis=1, keepdims=True)) / members if members > 1 else every
    return shared, every - shared
