"""The spectrum that surrogates are drawn from: a mean in each band of wavenumbers.

A band is a sector of a shell. Shells with few modes have a single one, and the others enough to follow an
anisotropy, such as that of redshift space, which would otherwise pass for a non-Gaussian copula.
"""

import math

import numpy as np

from dcopula.fields.kernels.fourier import Box, Waves

_THIN_SHELLS = 128  # beyond so many, shells thicken in proportion to k
_MOST_CUTS = 6  # of each face of a cube around the origin, along each of its axes
_SECTORS = 3 * _MOST_CUTS**2
_MODES_PER_BAND = 8  # an anisotropy lies mostly in the longest waves, which are few


def band_sums(power: np.ndarray, waves: Waves, box: Box) -> np.ndarray:
    """The number of the modes in a box, and the sum of their `power`, by shell and sector."""
    band, times = _band_of(waves, box).ravel(), np.broadcast_to(waves.times(box), power.shape)
    corner = math.hypot(*(0.5 * n * max(waves.sides) / side for n, side in zip(*waves, strict=True)))
    bands = (int(_shell_of(np.array(corner))) + 2) * _SECTORS
    sums = [np.bincount(band, weights.ravel(), bands) for weights in (times, times * power)]
    return np.reshape(sums, (2, -1, _SECTORS))


def band_variances(sums: np.ndarray) -> np.ndarray:
    """The variance of a mode in each band, for a field whose own variance is 1.

    An estimate of power can be negative. Shells are clipped before their sectors, as they are less noisy.
    """
    modes, power = sums[:, 1:]  # the first shell is the mean
    of_shells = _nearest_possible(modes.sum(axis=1), power.sum(axis=1), 1.0)
    variances = [_nearest_possible(*shell) for shell in zip(modes, power, of_shells, strict=True)]
    return np.append(np.zeros(_SECTORS), variances / np.maximum(modes, 1.0))


def _nearest_possible(modes: np.ndarray, power: np.ndarray, total: float) -> np.ndarray:
    """The nearest sums of power that are not negative and add up to `total`.

    What clipping adds is taken off again as white noise, which changes the correlation at no lag but 0.
    """
    kept = modes > 0
    while kept.any() and total > 0:
        shifted = np.where(kept, power + modes * (total - power[kept].sum()) / modes[kept].sum(), 0.0)
        if shifted.min() >= 0:
            return shifted
        kept = shifted > 0
    return np.zeros(len(power))


def amplitudes(variances: np.ndarray, waves: Waves, box: Box) -> np.ndarray:
    """The deviation of the real and of the imaginary part of each mode in a box."""
    # A plane that is its own opposite loses its imaginary part, so it starts with twice the power.
    return np.sqrt(variances[_band_of(waves, box)] / waves.times(box)).astype(np.float32)


def random_modes(amplitude: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    modes = rng.standard_normal((*amplitude.shape, 2), np.float32).view(np.complex64)[..., 0]
    modes *= amplitude
    return modes


def _shell_of(k: np.ndarray) -> np.ndarray:
    return np.rint(np.minimum(k, _THIN_SHELLS * (1.0 + np.log(np.maximum(k / _THIN_SHELLS, 1.0))))).astype(
        np.int32
    )


def _band_of(waves: Waves, box: Box) -> np.ndarray:
    along = np.ix_(*(each.astype(np.float32) for each in waves.components(box)))
    shell, ndim = _shell_of(np.sqrt(sum(each**2 for each in along))), len(along)
    if ndim == 1:
        return shell[:, None] * _SECTORS
    # Half of a shell's area, over the volume of a mode.
    modes = (
        np.pi
        * (ndim - 1)
        * np.arange(shell.max() + 1) ** (ndim - 1)
        * np.prod(np.divide(waves.sides, max(waves.sides)))
    )
    cuts = np.minimum((modes / (ndim * _MODES_PER_BAND)) ** (1 / (ndim - 1)), _MOST_CUTS).astype(np.int8)[
        shell
    ]
    band, largest = shell * _SECTORS, np.zeros(shell.shape, np.float32)
    for face, towards in enumerate(along):
        sector, inverse = np.int32(face), np.float32(0.499) / np.where(towards == 0, np.inf, towards)
        for other in (*along[:face], *along[face + 1 :]):
            sector = sector * _MOST_CUTS + ((other * inverse + 0.5) * cuts).astype(np.int32)
        np.copyto(band, shell * _SECTORS + sector, where=(np.abs(towards) > largest) & (cuts > 0))
        np.maximum(largest, np.abs(towards), out=largest)
    return band
