"""Tunes one mock until it has the field's own power in every shell."""

import numpy as np

from dcopula._numerics.ranks import rank_rows
from dcopula.fields.kernels import fourier
from dcopula.fields.kernels.fourier import Waves

_ROUNDS = 100
_PATIENCE = 15  # rounds without a better mock
_GOAL, _FAR = 0.01, 0.03  # errors of a shell's power
# A shell's power answers to its amplitude squared, but also to the other shells, so the steps are short.
_EXPONENT = 0.35
_LEAST_POWER = 1e-12  # of a shell, relative to all; less is rounding


def matched(field: np.ndarray, gaussian: np.ndarray, *, waves: Waves) -> dict[str, np.ndarray]:
    """The best `mock` that scaling the shells of the `gaussian` field gives, and its worst `power_ratio`."""
    whole = tuple((0, n) for n in waves.modes)
    k = np.sqrt(sum(each**2 for each in np.ix_(*waves.components(whole))))
    shell, times = (k + 0.5).astype(np.intp).reshape(waves.modes), waves.times(whole)

    def power(values: np.ndarray) -> np.ndarray:
        return np.bincount(shell.ravel(), (np.abs(_modes(values)) ** 2 * times).ravel())[1:]

    rising, target, modes = np.sort(field, axis=None), power(field), _modes(gaussian)
    floor = _LEAST_POWER * target.sum() or 1.0
    best, least_misfit, waited = {}, np.inf, 0
    for _ in range(_ROUNDS):
        mock = np.empty_like(rising)
        mock[rank_rows(np.array(_values(modes, waves).reshape(1, -1))).order[0]] = rising
        ratio = (power(mock.reshape(field.shape)) + floor) / (target + floor)
        errors, waited = np.abs(np.log(ratio[: waves.shells])), waited + 1
        # The worst shells count most, but one that is out of reach must not decide alone.
        if (misfit := np.log1p((errors / _FAR) ** 4).sum()) < least_misfit:
            best = {"mock": mock.reshape(field.shape), "power_ratio": np.asarray(ratio[errors.argmax()])}
            least_misfit, waited = misfit, 0
        if errors.max() < _GOAL or waited == _PATIENCE:
            break
        modes *= np.append(0.0, ratio**-_EXPONENT)[shell]
    return best


def _modes(values: np.ndarray) -> np.ndarray:
    return fourier.along_columns(fourier.across_planes(values.astype(np.float64)))


def _values(modes: np.ndarray, waves: Waves) -> np.ndarray:
    return fourier.back_across_planes(fourier.back_along_columns(modes), waves.shape)
