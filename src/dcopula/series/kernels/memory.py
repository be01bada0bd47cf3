"""Random series that remember as long as given ones do. Each cell has its own stream of random numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from dcopula._numerics.compiling import inlined, kernel
from dcopula._numerics.normal import normal_cdf, normal_scores
from dcopula.families.evaluation import EDGE
from dcopula.series.kernels.serial import lagged_products

_NARROW = 1e-6  # an interval of probability that counts as a point
_STRONGEST = 0.99  # of a partial autocorrelation


def cell_generators(seed: int, *marks: np.ndarray) -> list[np.random.Generator]:
    """A generator for each row, from the `seed` and from numbers that tell the row's data from any other's.

    A row's place would not do: it changes with the chunks, and with what is selected.
    """
    columns = np.column_stack([each.reshape(len(each), -1) for each in marks])
    words = (np.nan_to_num(columns.astype(np.float64)) + 0.0).view(np.uint64)
    return [np.random.default_rng([seed, *row]) for row in words.tolist()]


class Memory(NamedTuple):
    """An autoregressive model of the normal scores of several independent series, in each row.

    Missing steps are left out, so that the steps on either side of them are neighbours.
    """

    #: The partial autocorrelations by row, series and lag. They are 0 beyond the model's order.
    partial: np.ndarray
    #: The steps that each row has.
    present: np.ndarray

    @classmethod
    def of(cls, series: Sequence[tuple[np.ndarray, np.ndarray]]) -> "Memory":
        """By Yule and Walker's equations, of the order that AIC chooses.

        Each series is the two ends of the intervals of probability that its steps lie in.
        """
        present = np.all([np.isfinite(low + high) for low, high in series], axis=0)
        lags = _longest_lag(present.shape[1])
        scores = [_expected_scores(low, high) for low, high in series]
        return cls(np.stack([_fit(*each, present, lags) for each in scores], axis=1), present)

    def simulate(self, rows: np.ndarray, count: int, streams: Sequence[np.random.Generator]) -> np.ndarray:
        """`count` records for each of the `rows`, as uniform values by series, row and record, and step.

        `streams` has a generator for every row. How a row's records are split among calls changes nothing.
        """
        series, steps = self.partial.shape[1], self.present.shape[1]
        found = np.empty((series, len(rows), count, steps))
        for k, row in enumerate(rows):
            places = np.flatnonzero(self.present[row])
            noise = streams[row].standard_normal((count, series, len(places)))
            if len(places) < steps:
                found[:, k] = np.nan
            _filter(noise, self.partial[row], places, k, found)
        return found.reshape(series, -1, steps)


@inlined
def _longest_lag(steps: int) -> int:
    return min(int(10.0 * np.log10(max(steps, 1))), steps // 4)


def _expected_scores(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean normal score in each interval, and whether each row has any that is not a point."""
    scores, wide = normal_scores(np.clip(0.5 * (low + high), EDGE, 1.0 - EDGE)), high - low > _NARROW
    density = [np.exp(-0.5 * special.ndtri(end[wide]) ** 2) for end in (low, high)]
    scores[wide] = (density[0] - density[1]) / (np.sqrt(2.0 * np.pi) * (high - low)[wide])
    return scores, wide.any(axis=1)


@kernel
def _fit(scores: np.ndarray, tied: np.ndarray, present: np.ndarray, lags: int) -> np.ndarray:
    """Levinson and Durbin's recursion."""
    partial, series = np.empty((len(scores), lags)), np.empty(scores.shape[1])
    correlation, weights = np.empty(lags + 1), np.empty((lags + 1, lags + 1))
    for row in range(len(scores)):
        n, total = 0, 0.0
        for step in range(scores.shape[1]):
            if present[row, step]:
                series[n], total, n = scores[row, step], total + scores[row, step], n + 1
        for step in range(n):
            series[step] -= total / n
        squares, longest = lagged_products(series[:n], 0), _longest_lag(n)
        # Where ties leave a share s of the variance, a correlation ρ shows as about s ρ + (1 − s) ρ².
        seen = min(max(squares / n, 0.2), 1.0) if tied[row] else 1.0
        for lag in range(1, longest + 1):
            shown = lagged_products(series[:n], lag) / squares
            correlation[lag] = (
                2.0 * shown / (seen + np.sqrt(seen * seen + 4.0 * (1.0 - seen) * max(shown, 0.0)))
            )

        left, best, order = 1.0, 0.0, 0
        for lag in range(1, longest + 1):
            unexplained = correlation[lag]
            for k in range(1, lag):
                unexplained -= weights[lag - 1, k] * correlation[lag - k]
            if not abs(unexplained) < left and lag > 1:
                break
            own = partial[row, lag - 1] = min(max(unexplained / left, -_STRONGEST), _STRONGEST)
            _extend(weights, lag, own)
            left *= 1.0 - own * own
            # Correlations that were made up for ties are that much noisier.
            criterion = n * seen * seen * np.log(left) + 2.0 * lag
            if criterion < best:
                best, order = criterion, lag
        for lag in range(order, lags):
            partial[row, lag] = 0.0
    return partial


@inlined
def _extend(weights: np.ndarray, order: int, partial: float) -> None:
    """The weights of the last `order` steps in a forecast, from those of one step fewer."""
    for k in range(1, order):
        weights[order, k] = weights[order - 1, k] - partial * weights[order - 1, order - k]
    weights[order, order] = partial


@kernel
def _filter(noise: np.ndarray, partial: np.ndarray, places: np.ndarray, row: int, found: np.ndarray) -> None:
    """The first steps are forecast from as many as there are, so a record needs no time to settle."""
    lags = partial.shape[1]
    weights, spread = np.empty((lags + 1, lags + 1)), np.empty(lags + 1)
    for series in range(len(partial)):
        order, spread[0] = 0, 1.0
        for lag in range(1, lags + 1):
            own = partial[series, lag - 1]
            _extend(weights, lag, own)
            order, spread[lag] = lag if own else order, spread[lag - 1] * np.sqrt(1.0 - own * own)
        for record in range(len(noise)):
            z = noise[record, series]
            for step in range(len(z) if order else 0):
                known = min(step, order)
                value = spread[known] * z[step]
                for lag in range(known, 0, -1):
                    value += weights[known, np.uint64(lag)] * z[np.uint64(step - lag)]
                z[step] = value
            for step in range(len(z)):
                z[step] = normal_cdf(z[step])
            for step in range(len(z)):
                found[series, row, record, np.uint64(places[step])] = z[step]
