"""Draws surrogates from a fitted null hypothesis."""

from collections.abc import Iterator

import numpy as np

from dcopula._engine.volumes import Volume
from dcopula.fields.kernels import fourier
from dcopula.fields.surrogates.grading import Graded, graded
from dcopula.fields.surrogates.kernels import bands
from dcopula.fields.surrogates.null_fitting import Null
from dcopula.fields.surrogates.workspace import Workspace

_WIDEST = 6.5  # standard deviations
_CELLS_PER_LEVEL, _FEWEST_LEVELS, _MOST_LEVELS = 4, 2**12, 2**16


def surrogates(
    null: Null, numbers: range, seed: int, window: list[np.ndarray] | None, space: Workspace
) -> Iterator[Graded]:
    """Those with these `numbers`, each from a random stream of its own, and smoothed by any `window`."""
    amplitudes = space.volume(np.float32, space.waves.modes)
    for box in space.layout.columns:
        amplitudes.write(box, bands.amplitudes(null.gaussian.variances, space.waves, box))
    for number in numbers:
        rng = np.random.default_rng([seed, null.gaussian.fingerprint, number])
        yield _like_the_field(_gaussian(amplitudes, rng, space), null, window, rng, space)


def _gaussian(amplitudes: Volume, rng: np.random.Generator, space: Workspace) -> Graded:
    """A Gaussian field, in levels of even width that are much finer than a field's grades."""
    modes, levels = (
        space.volume(np.complex64, space.waves.modes),
        np.clip(space.cells // _CELLS_PER_LEVEL, _FEWEST_LEVELS, _MOST_LEVELS).item(),
    )
    for box in space.layout.columns:
        modes.write(box, fourier.back_along_columns(bands.random_modes(amplitudes.read(box), rng)))

    def levelled(planes: np.ndarray) -> np.ndarray:
        values = fourier.back_across_planes(planes, space.waves.shape) * (0.5 * levels / _WIDEST)
        values += 0.5 * levels
        return np.clip(values, 0, levels - 1, out=values).astype(np.uint16)

    return Graded.of((levelled(modes.read(box)) for box in space.layout.mode_planes), levels, space)


def _like_the_field(
    gaussian: Graded, null: Null, window: list[np.ndarray] | None, rng: np.random.Generator, space: Workspace
) -> Graded:
    """Give it the field's values by rank, or else the intensity's and sample those."""
    if null.intensity is not None:
        intensities = gaussian.looked_up(null.intensity.plausible(gaussian.middles(), rng), space)
        values = space.filled(np.float64, map(rng.poisson, intensities))
    else:
        grade = (null.cells.cumsum() / space.cells).searchsorted(gaussian.middles())
        if window is None:
            counts = np.bincount(grade, gaussian.counts, len(null.cells)).astype(np.int64)
            return Graded(space.filled(np.uint16, gaussian.looked_up(grade.astype(np.uint16), space)), counts)
        values = space.filled(null.values.dtype, gaussian.looked_up(null.values[grade], space))
    if window is not None:
        values = space.smoothed(values, window)
    return graded(values, space)
