"""Sums the power of Fourier modes in shells of wavenumber."""

import numpy as np

from dcopula._numerics.compiling import kernel
from dcopula.fields.kernels import fourier
from dcopula.fields.kernels.cell_records import require_finite
from dcopula.fields.kernels.fourier import Box, Waves


def modes_of_planes(planes: np.ndarray) -> np.ndarray:
    """In double precision, as a steep spectrum or a large mean would drown in the errors of single."""
    require_finite(planes)
    return fourier.across_planes(planes.astype(np.float64, copy=False))


def shell_sums(*columns: np.ndarray, waves: Waves, box: Box) -> np.ndarray:
    """By shell from 1: the modes, and the sums of their k and of each product of the fields' modes."""
    modes = [fourier.along_columns(each).reshape(*each.shape[:2], -1) for each in columns]
    pairs = [(0, 0)] if len(modes) == 1 else [(0, 0), (1, 1), (0, 1)]
    squares = [each**2 for each in waves.components(box)] + [np.zeros(1)] * (3 - len(waves.shape))
    times = np.broadcast_to(waves.times(box), columns[0].shape[1:]).reshape(modes[0].shape[1:]).copy()
    sums = np.zeros((len(pairs), waves.shells + 1, 3))
    for (a, b), own in zip(pairs, sums, strict=True):
        _add_products(modes[a], modes[b], (squares[0], squares[1], squares[2]), times, own)
    return np.vstack([sums[0, 1:, :2].T, sums[:, 1:, 2]])


def tabulate(sums: np.ndarray, *, waves: Waves) -> dict[str, np.ndarray]:
    modes, wavenumbers, *products = sums
    spectra = np.array(products) * np.prod(waves.sides) / modes
    found = {"modes": modes, "mean_k": waves.fundamental * wavenumbers / modes}
    found |= dict(zip(("power", "other_power", "cross_power"), spectra, strict=False))
    if len(spectra) > 1:
        both = np.sqrt(spectra[0]) * np.sqrt(spectra[1])
        found["correlation"] = spectra[2] / np.where(both > 0, both, np.nan)
    return found


@kernel
def _add_products(
    first: np.ndarray,
    second: np.ndarray,
    squares: tuple[np.ndarray, np.ndarray, np.ndarray],
    times: np.ndarray,
    sums: np.ndarray,
) -> None:
    for x in range(first.shape[0]):
        for y in range(first.shape[1]):
            for z in range(first.shape[2]):
                k = np.sqrt(squares[0][x] + squares[1][y] + squares[2][z])
                shell = np.uint64(k + 0.5)
                if shell >= len(sums):
                    break  # k only grows along the last axis
                a, b, weight = first[x, y, z], second[x, y, z], times[y, z]
                sums[shell, 0] += weight
                sums[shell, 1] += weight * k
                sums[shell, 2] += weight * (a.real * b.real + a.imag * b.imag)
