"""Makes a Gaussian field from its power spectrum, in two halves that each need only a slab.

The modes are drawn and transformed along the first axis in slabs of the second; the other axes are
transformed in slabs of the first. A one-dimensional field has a second axis of length 1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

_CACHED_MODES = 2**15


class Recipe(NamedTuple):
    shape: tuple[int, ...]
    box: tuple[float, ...]
    spectrum: Callable[[np.ndarray], np.ndarray]
    seed: int

    @property
    def modes(self) -> tuple[int, ...]:
        """The shape of the half spectrum."""
        return (*self.shape[:-1], self.shape[-1] // 2 + 1)


def tabulated(k_table: np.ndarray, power: np.ndarray, k: np.ndarray) -> np.ndarray:
    """A power law between the table's rows, and 0 beyond them."""
    logs = np.interp(np.log(k), np.log(k_table), np.log(np.maximum(power, 1e-300)), -np.inf, -np.inf)
    return np.exp(logs)


def variance(recipe: Recipe, start: int, stop: int) -> list[float]:
    """What the modes at each of some indices along the second axis add to the field's."""
    return [float((_variances(recipe, j) * _times(recipe, j)).sum()) for j in range(start, stop)]


def first_half(recipe: Recipe, start: int, stop: int) -> np.ndarray:
    """Each index along the second axis has its own stream of random numbers, so slabs change nothing."""
    from scipy import fft  # slow to import

    slab = np.empty((recipe.shape[0], stop - start, *recipe.modes[2:]), np.complex128)
    for j in range(start, stop):
        # A plane that is its own opposite loses its imaginary part, so it starts with twice the power.
        amplitude = np.sqrt(_variances(recipe, j) / _times(recipe, j))
        noise = np.random.default_rng([recipe.seed, j]).standard_normal((*amplitude.shape, 2))
        modes = noise.view(np.complex128)[..., 0]
        modes *= amplitude
        slab[:, j - start] = fft.ifft(modes, axis=0, norm="forward", overwrite_x=True)
    return slab


def second_half(slab: np.ndarray, total_variance: float, *, recipe: Recipe, margin: Any) -> np.ndarray:
    """The field's values in a slab of the first axis."""
    from scipy import fft

    field, step = np.empty((len(slab), *recipe.shape[1:])), max(_CACHED_MODES // slab[0].size, 1)
    for planes in (slice(start, start + step) for start in range(0, len(slab), step)):
        field[planes] = fft.irfftn(slab[planes], recipe.shape[1:], norm="forward")
    if margin is None:
        return field
    if margin == "lognormal":
        return np.expm1(field - 0.5 * total_variance)
    if not total_variance:
        raise ValueError(
            "spectrum is 0 at every wavenumber of the box, so there is no field to give a margin."
        )
    return margin.ppf(np.clip(special.ndtr(field / np.sqrt(total_variance)), 1e-300, 1.0 - 2.0**-53)).astype(
        float
    )


def _variances(recipe: Recipe, j: int) -> np.ndarray:
    """P(k) / volume for the modes at index j of the second axis; 0 for the mean."""
    waves = [np.fft.rfftfreq(n, side / n) for n, side in zip(recipe.shape, recipe.box, strict=True)]
    waves[1] = waves[1][[min(j, recipe.shape[1] - j)]]
    k = 2.0 * np.pi * np.sqrt(sum(wave**2 for wave in np.ix_(*waves)))[:, 0]
    power, modes = np.zeros(k.shape), slice(int(j == 0), None)
    power.reshape(-1)[modes] = recipe.spectrum(k.reshape(-1)[modes])
    if not (np.isfinite(power) & (power >= 0)).all():
        worst = k[~(np.isfinite(power) & (power >= 0))][0]
        raise ValueError(f"spectrum must be finite and not negative, but is not at k = {worst:g}.")
    # Opposite waves along the first axis share their power.
    index = np.arange(recipe.shape[0])
    return (power / np.prod(recipe.box))[np.minimum(index, recipe.shape[0] - index)]


def _times(recipe: Recipe, j: int) -> np.ndarray:
    """How many modes of the whole spectrum each stands for."""
    last = np.arange(recipe.modes[-1]) if len(recipe.shape) > 2 else np.array(j)
    return np.where(2 * last % recipe.shape[-1] == 0, 1.0, 2.0)
