"""Fits the null hypothesis to a field: the spectrum of a Gaussian field, and what turns that into values."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dcopula._engine.volumes import Volume
from dcopula._numerics.large_integers import kept_distinct
from dcopula.fields.kernels import fourier, hermite
from dcopula.fields.kernels.cell_records import require_finite
from dcopula.fields.surrogates.grading import Graded, graded
from dcopula.fields.surrogates.kernels import bands, seams, whole_counts
from dcopula.fields.surrogates.kernels.poisson_mixture import Intensity, fitted_intensity
from dcopula.fields.surrogates.workspace import Workspace

#: As `counts`: like "auto", but the field was made of counts, so other values are an error.
EXPECTED = "expected"
#: How errors about shot noise end.
REMEDY = (
    'Deposit points with scheme="ngp" (--scheme ngp) and no weights (--weights none), and smooth by smooth= '
    "(--smooth). Or say counts=False (--counts no), to test the values as they are."
)
_FINGERPRINTED = 2**18


class Gaussian(NamedTuple):
    """The Gaussian field beneath."""

    #: Of a mode in each band.
    variances: np.ndarray
    #: It joins the seed, so that the draws for two fields are independent.
    fingerprint: int


class Null(NamedTuple):
    gaussian: Gaussian
    #: The number of the field's cells in each grade, and their mean value.
    cells: np.ndarray
    values: np.ndarray
    #: If the field is a Poisson sample.
    intensity: Intensity | None


def loaded(slabs: Iterator[np.ndarray], dtype: np.dtype, space: Workspace) -> Volume:
    """The field as floats."""

    def checked(slab: np.ndarray) -> np.ndarray:
        require_finite(slab)
        return kept_distinct(slab)

    return space.filled(np.float32 if dtype == np.float32 else np.float64, map(checked, slabs))


def as_counts(field: Volume, counts: bool | str, space: Workspace) -> tuple[Volume, Intensity | None]:
    """The field in counts and their intensity, if it is to be taken as a Poisson sample; or else as it is."""
    tally = whole_counts.tally(space.slabs(field)) if counts else None
    if tally is None and counts in (True, EXPECTED):
        raise ValueError(
            "Shot noise can be allowed for only in counts, and the field holds neither whole numbers that "
            f"vary nor their density contrast. {REMEDY}"
        )
    if tally is None:
        return field, None
    if counts is not True and not whole_counts.has_shot_noise(map(tally.counted, space.slabs(field))):
        return field, None
    return space.filled(np.float64, map(tally.counted, space.slabs(field))), fitted_intensity(tally)


def fitted_null(field: Volume, ranks: Graded, intensity: Intensity | None, space: Workspace) -> Null:
    """The null whose normal scores have the same covariance as the field's."""
    (scores,) = hermite.interval_means(ranks.counts, 1)
    if seams.has_seam(ranks.looked_up(scores.astype(np.float32), space), space.waves.shape):
        raise ValueError(
            "The field is not periodic: its opposite faces do not fit together, and that would pass for a "
            "non-Gaussian copula. Test the whole box; to make it smaller, coarsen it instead of cutting it."
        )
    if intensity is None:
        coefficients, variance = (
            hermite.integrals(ranks.counts) @ scores,
            scores**2 @ ranks.counts / space.cells,
        )
    else:  # the rest of the variance is shot noise, which no two cells share
        coefficients, variance = intensity.coefficients, intensity.coefficients @ intensity.coefficients
    curve = hermite.covariances(coefficients, coefficients, variance)
    gaussian = Gaussian(_variances(ranks.looked_up(scores, space), curve, space), _fingerprint(ranks, space))
    return Null(gaussian, ranks.counts, ranks.means(field, space).astype(field.dtype), intensity)


def gaussian_for_values(field: Volume, space: Workspace) -> Gaussian:
    """The Gaussian field that has the field's covariance once it is given the field's values."""
    ranks = graded(field, space)
    means = ranks.means(field, space)
    mean = means @ ranks.counts / space.cells
    deviation = np.sqrt(sum(((slab - mean) ** 2).sum() for slab in space.slabs(field)) / space.cells) or 1.0
    coefficients = hermite.integrals(ranks.counts) @ ((means - mean) / deviation)
    standardized = ((slab - mean) / deviation for slab in space.slabs(field))
    curve = hermite.covariances(coefficients, coefficients, 1.0)
    return Gaussian(_variances(standardized, curve, space), _fingerprint(ranks, space))


def _variances(slabs: Iterable[np.ndarray], curve: np.ndarray, space: Workspace) -> np.ndarray:
    """Take the covariance at every lag, turn it into r by the `curve`, and average the spectrum of that."""
    layout, waves = space.layout, space.waves
    modes = space.volume(np.complex64, waves.modes)
    for box, slab in zip(layout.mode_planes, slabs, strict=True):
        modes.write(box, fourier.across_planes(slab.astype(np.float32)))
    for box in layout.columns:
        modes.write(box, fourier.back_along_columns(np.abs(fourier.along_columns(modes.read(box))) ** 2))
    for box in layout.mode_planes:
        r = hermite.correlation_at(fourier.back_across_planes(modes.read(box), waves.shape), curve)
        if box == layout.mode_planes[0]:
            r.flat[0] = 1.0
        modes.write(box, fourier.across_planes(r.astype(np.float32)))
    sums = (
        bands.band_sums(fourier.along_columns(modes.read(box)).real, waves, box) for box in layout.columns
    )
    return bands.band_variances(np.asarray(sum(sums)))


def _fingerprint(ranks: Graded, space: Workspace) -> int:
    """Of some cells of each slab, which tell fields apart as well as all would."""
    stride = space.cells // _FINGERPRINTED | 1
    some = np.concatenate([slab.ravel()[::stride].copy() for slab in space.slabs(ranks.grades)])
    return zlib.crc32(some.astype("<u2").tobytes())
