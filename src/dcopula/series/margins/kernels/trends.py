"""Slow changes in the mean and the spread of anomalies: fitting them, and taking them out."""

from typing import NamedTuple

import numpy as np
from numba import uint64
from scipy import special

from dcopula._numerics.batches import rows_of
from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.elementary import maximum, minimum, where
from dcopula._numerics.normal import normal_scores
from dcopula.families.evaluation import EDGE
from dcopula.series.kernels.pairs import intervals
from dcopula.series.kernels.serial import TOLL
from dcopula.series.margins.kernels.seasonal_moments import Moments
from dcopula.series.margins.kernels.timing import Placement, Seasons, Slots
from dcopula.series.margins.kernels.trend_search import DEGREE, search

_TURNS = 8
_ROUNDING = 1e-12  # a residual variance under this share of the whole is a perfect line
_LEAST_STRETCH = 0.25


class Trend(NamedTuple):
    """At the time t, anomalies have the mean Σ polynomial[k] tᵏ, and the spread scatter × (1 + stretch t′).

    Here t′ counts from the middle of the row's own record, whose first and last times are its `span`.
    """

    polynomial: np.ndarray  # (row, power, slot)
    scatter: np.ndarray  # (row, slot)
    stretch: np.ndarray
    span: np.ndarray  # (row, 2)

    @classmethod
    def none(cls, rows: int, slots: int) -> "Trend":
        """One that changes nothing."""
        span = np.ones((rows, 1)) * [-1.0, 1.0]
        return cls(np.zeros((rows, DEGREE + 1, slots)), np.ones((rows, slots)), np.zeros(rows), span)

    def put(self, rows: np.ndarray, other: "Trend") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours[rows] = theirs

    def held_within(self, span: np.ndarray) -> "Trend":
        """The same curves over another span, beyond which they are held.

        Two series must be held at the same date, or a later step would meet them in different climates.
        """
        growth = np.maximum(1.0 + self.stretch * (span - self.span).mean(axis=1), _LEAST_STRETCH)
        return Trend(self.polynomial, self.scatter * growth[:, None], self.stretch / growth, span)

    def between(self, placement: Placement) -> "Trend":
        """From the knots to the slots of other steps."""
        return self._replace(
            polynomial=placement.between(self.polynomial), scatter=placement.between(self.scatter)
        )

    def curves(self, slots: Slots, extended: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the spread at each step. Beyond its span a trend is held, unless it is `extended`."""
        return _curves(*self, slots.cycle, slots.time, extended)


def lines(anomalies: np.ndarray, seasons: Seasons) -> tuple[Trend, np.ndarray]:
    """A least-squares line for each season, and the standardised residuals."""
    trend = _blank(anomalies, seasons)
    _fit_lines(anomalies, seasons.slot, seasons.time, seasons.windows, trend.polynomial, trend.scatter)
    mean, spread = trend.curves(seasons)
    return trend, (anomalies - mean) / spread


def slow_changes(
    anomalies: np.ndarray, seasons: Seasons, sparse: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, Trend]:
    """The `allowed` rows that show a change of mean or spread, and their trend, taken out in place."""
    coefficients = search(anomalies, seasons, allowed, centred=seasons.windows.shape[1] == 1)
    shifting, shift = np.flatnonzero(coefficients.any(axis=(1, 2))), None
    if len(shifting):
        shift, residuals = _shifted(rows_of(anomalies, shifting), coefficients[shifting], seasons)
        moments = Moments.of(residuals, seasons, sparse[shifting])
        shift.polynomial[:, 0], shift.scatter[:] = moments.mean, _beyond_rounding(moments.spread)
        anomalies[shifting] = moments._replace(spread=shift.scatter).anomalies(residuals, seasons)

    stretch, suspect = np.zeros(len(anomalies)), np.flatnonzero(allowed & _may_widen(anomalies, seasons.time))
    sizes = np.abs(anomalies[suspect])
    sizes = sizes / np.nanmean(sizes, axis=1, keepdims=True) - 1.0
    stretch[suspect] = search(sizes, seasons, np.ones(len(sizes), bool), line_only=True, centred=True)[
        :, 0, 0
    ]
    widening = np.flatnonzero(stretch)
    rows = np.union1d(shifting, widening)
    trend = Trend.none(len(rows), len(seasons.windows))
    if shift is not None:
        trend.put(rows.searchsorted(shifting), shift)
    if len(widening):
        own, places = (
            _blank(anomalies[widening], seasons)._replace(stretch=stretch[widening]),
            rows.searchsorted(widening),
        )
        evened = anomalies[widening] / own.curves(seasons)[1]
        moments = Moments.of(evened, seasons, sparse[widening])
        anomalies[widening] = moments._replace(mean=0.0 * moments.mean).anomalies(evened, seasons)
        trend.scatter[places] *= moments.spread
        trend.stretch[places], trend.span[places] = own.stretch, own.span
    return rows, trend


def of_intervals(
    centre: np.ndarray, width: np.ndarray, seasons: Seasons, by_lines: bool
) -> tuple[np.ndarray, Trend]:
    """The rows that show a trend, and that trend, in the normal scores of probabilities with tied intervals.

    So a drying climate's growing share of dry days is part of it. It is a censored regression on time, fitted
    by turns: each interval's expected score under the trend, then the trend of those.
    """
    rows = np.arange(len(centre))
    rows = (
        rows if by_lines else rows[search(centre - 0.5, seasons, np.ones(len(rows), bool)).any(axis=(1, 2))]
    )
    if not len(rows):
        return rows, Trend.none(0, len(seasons.windows))
    low, high = (_scores(end) for end in intervals(centre[rows], width[rows]))
    mean, spread, valid = np.zeros(low.shape), np.ones((len(rows), 1)), np.isfinite(low)
    for _ in range(_TURNS):
        a, b = (low - mean) / spread, (high - mean) / spread
        mass = np.maximum(special.ndtr(b) - special.ndtr(a), 1e-12)
        within = (np.exp(-0.5 * a * a) - np.exp(-0.5 * b * b)) / (np.sqrt(2 * np.pi) * mass)
        trend = _of_mean(np.clip(mean + spread * within, low, high), seasons, by_lines)
        mean = trend.curves(seasons)[0]
        explained = np.where(valid, mean**2, 0.0).sum(axis=1) / np.maximum(valid.sum(axis=1), 1)
        spread = np.sqrt(np.maximum(1.0 - explained, 0.01))[:, None]
    trend.scatter[:] = spread
    return rows, trend


def moved_intervals(
    centre: np.ndarray, width: np.ndarray, mean: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The middle and the width of intervals, once their normal scores are standardised by a trend."""
    low, high = (special.ndtr((special.ndtri(end) - mean) / spread) for end in intervals(centre, width))
    wide = (width > 0) & (high - low > 1e-9)
    return np.clip(0.5 * (low + high), EDGE, 1 - EDGE), np.where(wide, high - low, 0.0)


def _scores(p: np.ndarray) -> np.ndarray:
    return normal_scores(np.clip(p, EDGE, 1 - EDGE))


def _blank(anomalies: np.ndarray, seasons: Seasons) -> Trend:
    return Trend.none(len(anomalies), len(seasons.windows))._replace(span=spans(anomalies, seasons.time))


def _beyond_rounding(spread: np.ndarray) -> np.ndarray:
    return np.where(spread**2 > _ROUNDING, spread, np.nan)


def _shifted(anomalies: np.ndarray, coefficients: np.ndarray, seasons: Seasons) -> tuple[Trend, np.ndarray]:
    """The trend with these coefficients, still without its constant, and what it leaves."""
    trend = _blank(anomalies, seasons)
    for wave, values in enumerate(seasons.waves):
        trend.polynomial[:, 1:] += coefficients[:, :, wave, None] * values
    mean = trend.curves(seasons)[0]
    return trend, np.subtract(anomalies, mean, out=mean)


def _of_mean(scores: np.ndarray, seasons: Seasons, by_lines: bool) -> Trend:
    if by_lines:
        return lines(scores, seasons)[0]
    trend, residuals = _shifted(scores, search(scores, seasons, np.ones(len(scores), bool)), seasons)
    trend.polynomial[:, 0] = Moments.of(residuals, seasons).mean
    return trend


@kernel
def spans(anomalies: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The first and the last time at which each row has a value."""
    found = np.empty((len(anomalies), 2))
    for row in range(len(anomalies)):
        first = last = 0  # as whole numbers, since the compiler vectorises their extremes
        for step in range(len(time)):
            valid = np.isfinite(anomalies[row, step])
            first = max(first, valid * np.int32((1.0 - time[step]) * 2**29 + 1.0))
            last = max(last, valid * np.int32((1.0 + time[step]) * 2**29 + 1.0))
        found[row, 0], found[row, 1] = 1.0 - first / 2**29, last / 2**29 - 1.0
    return found


@kernel
def _may_widen(anomalies: np.ndarray, time: np.ndarray) -> np.ndarray:
    """A quick test: whether a line through |z| has half the evidence that the search asks of it."""
    found = np.empty(len(anomalies), np.bool_)
    for row in range(len(anomalies)):
        n = a = aa = t = tt = at = 0.0
        for step in range(len(time)):
            valid = np.isfinite(anomalies[row, step])
            size, now = where(valid, abs(anomalies[row, step]), 0.0), where(valid, time[step], 0.0)
            n, a, aa = accumulate(n, where(valid, 1.0, 0.0)), accumulate(a, size), accumulate(aa, size * size)
            t, tt, at = accumulate(t, now), accumulate(tt, now * now), accumulate(at, size * now)
        explained = (n * at - a * t) ** 2 / (n * tt - t * t)
        found[row] = n * explained > 0.5 * (np.log(n) + TOLL) * (n * aa - a * a - explained)
    return found


@kernel
def _curves(
    polynomial: np.ndarray,
    scatter: np.ndarray,
    stretch: np.ndarray,
    span: np.ndarray,
    cycle: np.ndarray,
    time: np.ndarray,
    extended: bool,
) -> tuple[np.ndarray, np.ndarray]:
    steps, period = len(time), max(len(cycle), 1)
    mean, spread = np.empty((len(span), steps)), np.empty((len(span), steps))
    own = np.empty((DEGREE + 2, period))
    for row in range(len(span)):
        for phase in range(len(cycle)):
            for power in range(DEGREE + 1):
                own[power, phase] = polynomial[row, power, cycle[phase]]
            own[DEGREE + 1, phase] = scatter[row, cycle[phase]]
        first, last = (-np.inf, np.inf) if extended else (span[row, 0], span[row, 1])
        middle, rate = 0.5 * (span[row, 0] + span[row, 1]), stretch[row]
        for start in range(0, steps, period):
            for phase in range(uint64(min(period, steps - start))):
                t = minimum(maximum(time[uint64(start) + phase], first), last)
                level = own[0, phase] + t * (own[1, phase] + t * (own[2, phase] + t * own[3, phase]))
                mean[row, uint64(start) + phase] = level
            for phase in range(uint64(min(period, steps - start))):
                t = minimum(maximum(time[uint64(start) + phase], first), last)
                growth = maximum(1.0 + rate * (t - middle), _LEAST_STRETCH)
                spread[row, uint64(start) + phase] = own[DEGREE + 1, phase] * growth
    return mean, spread


@kernel
def _fit_lines(
    anomalies: np.ndarray,
    slot: np.ndarray,
    time: np.ndarray,
    windows: np.ndarray,
    polynomial: np.ndarray,
    scatter: np.ndarray,
) -> None:
    sums, pooled = np.empty((len(windows) + 1, 6)), np.empty(6)
    for row in range(len(anomalies)):
        sums.fill(0.0)
        for step in range(anomalies.shape[1]):
            a, t = anomalies[row, step], time[step]
            if np.isfinite(a):
                for k, term in enumerate((1.0, t, a, t * t, t * a, a * a)):
                    sums[slot[step], k] += term
        for here in range(len(windows)):
            pooled.fill(0.0)
            for other in range(windows.shape[1]):
                for k in range(6):
                    pooled[k] += sums[windows[here, other], k]
            n, t, a, tt, ta, aa = pooled[0], pooled[1], pooled[2], pooled[3], pooled[4], pooled[5]
            covariance, variance, span = (ta - t * a / n) / n, (aa - a * a / n) / n, (tt - t * t / n) / n
            slope = covariance / span if span > _ROUNDING * tt / n else 0.0
            left = variance - slope * covariance
            polynomial[row, 0, here], polynomial[row, 1, here] = (a - slope * t) / n, slope
            scatter[row, here] = np.sqrt(left) if left > _ROUNDING * variance else np.nan
