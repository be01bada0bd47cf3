"""Lets the dependence follow the season: one or two annual harmonics in atanh τ, where they show."""

import copy
from typing import NamedTuple

import numpy as np

from dcopula._numerics import correlation
from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import where
from dcopula.families import Family, OneSided
from dcopula.series.dependence.kernels.estimation import Estimate, best_within, is_at_bound, kendall_table
from dcopula.series.dependence.kernels.likelihood import Likelihood
from dcopula.series.dependence.kernels.samples import Sample
from dcopula.series.dependence.kernels.seasonal_copulas import WAVES, Year, rotation_for, theta_for
from dcopula.series.kernels.pairs import Pairs
from dcopula.series.kernels.serial import TOLL, lag_one_inflation

_STRONGEST = float(np.arctanh(0.98))
# A quick test passes a row on to the likelihood if it finds so much of the evidence that is needed there.
_LENIENCE = 0.5
# A row gets a second of Newton's steps if the first promises so much of the gain that is needed.
_PROMISE = 0.75
_STEP = 0.02  # of central differences in atanh τ
# The information on atanh τ in one pair is about 2.4. Newton's steps trust no estimate far outside that.
_INFORMATION = (0.5, 12.0)
# As if each harmonic were known to be within about 1, which keeps them tame in months without data.
_PRIOR = np.array([1e-6, 1.0, 1.0, 1.0, 1.0])


class SeasonalEstimate(NamedTuple):
    """For the `rows` in which a family's seasonal fit beats its constant one."""

    rows: np.ndarray
    waves: np.ndarray
    #: How many of those are fitted beside the constant.
    added: np.ndarray
    #: The further parameters, by name.
    others: dict[str, np.ndarray]
    loglik: np.ndarray
    at_bound: np.ndarray


class SeasonalSearch:
    """The rows of a batch whose dependence may follow the season, ready for any family."""

    def __init__(self, pairs: Pairs, usable: np.ndarray, year: Year) -> None:
        assert year.waves is not None
        self._waves, self._parts = year.waves, len(year.column)
        # A harmonic has two unknowns, and months tell them apart.
        self._harmonics = min((len(np.unique(year.column)) - 1) // 2, 2)
        evidence, inflation, n = _evidence(pairs.u, pairs.v, year.orthonormal_waves)
        shown = [evidence[:, k] > _LENIENCE * _cost(k + 1, n) * inflation for k in range(self._harmonics)]
        self.rows = np.flatnonzero(usable & np.any(shown, axis=0))
        self._inflation, self._n = inflation[self.rows], n[self.rows]
        if len(self.rows):
            folded = pairs.rows(self.rows).folded(year.folding)
            self._sample = Sample(folded)
            self._sizes = self._sample.count.reshape(-1, self._parts)
            # Spearman's ρ gives τ as in a Gaussian copula, which is near enough to start from.
            rho = np.nan_to_num(correlation.pearson(folded.u, folded.v)).reshape(-1, self._parts)
            tau = np.arcsin(2.0 * np.sin(np.pi / 6 * rho.clip(-0.98, 0.98))) * (2 / np.pi)
            self._start = self._solve(self._sizes * 2.4, np.arctanh(tau), self._harmonics)[0]

    def estimate(
        self, family: type[Family], rotation: np.ndarray, constant: Estimate
    ) -> SeasonalEstimate | None:
        """From the family's `constant` fit at this `rotation`, in all rows."""
        if not (len(self.rows) and family.parameters and len(kendall_table(family).taus)):
            return None
        rotation = rotation[self.rows]
        others = [constant.parameters[each.name][self.rows] for each in family.parameters[1:]]
        waves, added, promised = self._improve(family, rotation, others, self._start)
        # Most rows passed the quick test by chance. A second parameter may yet gain more than is promised.
        hopeful = self._pays((promised - constant.loglik[self.rows]) / _PROMISE, added) | bool(others)
        if not hopeful.any():
            return None
        others = [values[hopeful] for values in others]
        return self._only(hopeful)._finish(family, rotation[hopeful], others, waves[hopeful], constant)

    def _only(self, chosen: np.ndarray) -> "SeasonalSearch":
        if chosen.all():
            return self
        some = copy.copy(self)
        for name in ("rows", "_inflation", "_n", "_sizes"):
            setattr(some, name, getattr(self, name)[chosen])
        some._sample = self._sample.rows(np.repeat(chosen, self._parts))
        return some

    def _pays(self, gain: np.ndarray, added: np.ndarray) -> np.ndarray:
        return 2.0 * gain > _cost(added // 2, self._n) * self._inflation

    def _finish(
        self,
        family: type[Family],
        rotation: np.ndarray,
        others: list[np.ndarray],
        waves: np.ndarray,
        constant: Estimate,
    ) -> SeasonalEstimate:
        if others:
            # A constant fit takes a sign that changes for heavy tails, so the second parameter is found anew.
            second = best_within(
                lambda trial: self._loglik(family, rotation, [trial], waves), family.parameters[1], others[0]
            )
            others = [second[0]]
        waves, added, _ = self._improve(family, rotation, others, waves)
        loglik = self._loglik(family, rotation, others, waves)

        kept = self._pays(loglik - constant.loglik[self.rows], added)
        at_bound = (np.abs(self._at_parts(waves)) >= _STRONGEST).any(axis=1)
        at_bound |= is_at_bound(family.parameters[1], others[0]) if others else False
        further = {
            each.name: values[kept] for each, values in zip(family.parameters[1:], others, strict=True)
        }
        return SeasonalEstimate(
            self.rows[kept], waves[kept], added[kept], further, loglik[kept], at_bound[kept]
        )

    def _at_parts(self, waves: np.ndarray) -> np.ndarray:
        return np.einsum("rw,wp->rp", waves, self._waves)

    def _likelihoods(
        self, family: type[Family], rotation: np.ndarray, others: list[np.ndarray], *at: np.ndarray
    ) -> list[np.ndarray]:
        """Of each row and part, at several values of atanh τ that have one sign."""
        others = [np.repeat(values, self._parts) for values in others]
        turned = rotation_for(family, np.repeat(rotation, self._parts), at[0].ravel()) + 0.0 * sum(others)
        likelihood = Likelihood(self._sample, family, turned, others)
        thetas = (theta_for(family, np.tanh(each.ravel()), others) + 0.0 * turned for each in at)
        return [found.reshape(-1, self._parts) for found in likelihood.near(*thetas)]

    def _loglik(
        self, family: type[Family], rotation: np.ndarray, others: list[np.ndarray], waves: np.ndarray
    ) -> np.ndarray:
        return self._likelihoods(family, rotation, others, self._at_parts(waves))[0].sum(axis=1)

    def _improve(
        self, family: type[Family], rotation: np.ndarray, others: list[np.ndarray], waves: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One of Newton's steps, with the number of harmonics that promises most.

        It gives the waves, how many are added to the constant, and the log-likelihood that they promise.
        """
        at = self._at_parts(waves).clip(_STEP - _STRONGEST, _STRONGEST - _STEP)
        if issubclass(family, OneSided):  # the differences must not cross the kink where it is reflected
            at = np.copysign(np.maximum(np.abs(at), _STEP), at)
        middle, below, above = np.nan_to_num(
            self._likelihoods(family, rotation, others, at, at - _STEP, at + _STEP)
        )
        bend = np.clip(
            (2.0 * middle - below - above) / _STEP**2, *(self._sizes * each for each in _INFORMATION)
        )
        peak = at + (above - below) / (2.0 * _STEP * np.maximum(bend, 1e-9))

        fits = [self._solve(bend, peak, harmonics) for harmonics in range(1, self._harmonics + 1)]
        worth = [gain / self._inflation - _cost(k + 1, self._n) for k, (_, gain) in enumerate(fits)]
        best = np.argmax(worth, axis=0)
        found, gain = (np.array(part)[best, np.arange(len(best))] for part in zip(*fits, strict=True))
        return found, 2 * (best + 1), (middle + 0.5 * bend * at * (at - 2.0 * peak)).sum(axis=1) + 0.5 * gain

    def _solve(
        self, weights: np.ndarray, targets: np.ndarray, harmonics: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The waves nearest to `targets` by weighted least squares, and the squares that they explain."""
        used, found = 2 * harmonics + 1, np.zeros((len(weights), len(WAVES)))
        basis = self._waves[:used]
        products = np.einsum("rp,ijp->rij", weights, basis[:, None] * basis) + np.diag(_PRIOR[:used])
        moments = np.einsum("rp,ip->ri", weights * targets, basis)
        found[:, :used] = np.linalg.solve(products, moments[..., None])[..., 0]
        return found, (found[:, :used] * moments).sum(axis=1)


def _cost(harmonics: np.ndarray | int, n: np.ndarray) -> np.ndarray:
    """The gain in twice the log-likelihood that so many harmonics must bring."""
    return 2 * harmonics * np.log(np.maximum(n, 1)) + TOLL


@kernel
def _evidence(u: np.ndarray, v: np.ndarray, waves: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's score statistics for one and for two harmonics, their inflation by memory, and its size.

    The score is that of a correlation, on u and v as they are. It suits any family, and costs no logarithm.
    """
    rows, steps = u.shape
    evidence, inflation, count, score = np.empty((rows, 2)), np.empty(rows), np.empty(rows), np.empty(steps)
    for row in range(rows):
        n = products = squares = 0.0
        for step in range(steps):
            valid = np.isfinite(u[row, step])
            a, b = where(valid, u[row, step] - 0.5, 0.0), where(valid, v[row, step] - 0.5, 0.0)
            n, products = accumulate(n, 1.0 * valid), accumulate(products, a * b)
            squares = accumulate(squares, a * a + b * b)
        r = 2.0 * products / squares
        weight = r / (1.0 + r * r)
        mean, total = (products - weight * squares) / n, 0.0
        first = second = third = fourth = 0.0
        for step in range(steps):
            a, b = u[row, step] - 0.5, v[row, step] - 0.5
            score[step] = s = a * b - weight * (a * a + b * b) - mean
            s = where(np.isfinite(s), s, 0.0)
            total = accumulate(total, s * s)
            first, second = accumulate(first, s * waves[0, step]), accumulate(second, s * waves[1, step])
            third, fourth = accumulate(third, s * waves[2, step]), accumulate(fourth, s * waves[3, step])
        evidence[row, 0] = (first * first + second * second) * steps / total
        evidence[row, 1] = evidence[row, 0] + (third * third + fourth * fourth) * steps / total
        count[row], inflation[row] = n, 1.0
        if evidence[row, 1] > _LENIENCE * (2.0 * np.log(n) + TOLL):
            inflation[row] = lag_one_inflation(score)
    return evidence, inflation, count
