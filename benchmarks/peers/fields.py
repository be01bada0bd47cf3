"""The functions of fields, from SciPy, scikit-image, Pylians and NumPy, on a whole box in memory."""

import numpy as np
from scipy import fft, ndimage, stats
from skimage import measure

from dcopula.fields.kernels.offsets import offsets_around
from dcopula.fields.smoothing.kernels.windows import window_factors

try:
    import MAS_library  # Pylians, which has to be compiled, so it is in no extra
except ImportError:
    MAS_library = None

AXES = (0, 1, 2)


def _quantiles(field):
    return (stats.rankdata(field).reshape(field.shape) - 0.5) / field.size


def _dot(a, b):
    """Row by row, as one float32 sum over a large box loses digits."""
    return np.vecdot(a.reshape(len(a), -1), b.reshape(len(b), -1)).sum(dtype=float)


def pair_copula(field, separations=None, offsets=None, bins=50):
    """SciPy's ranks once, then np.roll, np.bincount and two dot products for each offset."""
    rank = _quantiles(field)
    code, rank = (rank * bins).astype(np.uint16), (rank - 0.5).astype(np.float32)
    value, line, rows = field - field.mean(dtype=float).astype(field.dtype), code * bins, []
    either_way = offsets is None
    by_row = (
        [offsets_around(each, np.ones(3), 48) for each in separations] if either_way else offsets[:, None]
    )
    for offsets in by_row:
        counts, rho, xi = 0, 0.0, 0.0
        for offset in offsets:
            counts += np.bincount((line + np.roll(code, -offset, AXES)).ravel(), minlength=bins**2)
            rho += _dot(rank, np.roll(rank, -offset, AXES))
            xi += _dot(value, np.roll(value, -offset, AXES))
        pairs, counts = field.size * len(offsets), counts.reshape(bins, bins)
        counts = (counts + counts.T) / 2 if either_way else counts
        rows.append((counts * bins**2 / pairs, rho / len(offsets), xi / pairs))
    density, rho, xi = map(np.array, zip(*rows, strict=True))
    return {"density": density, "spearman": rho / _dot(rank, rank), "xi": xi}


def triplet_copula(field, offsets, bins=10):
    """As for pairs: ranks once, then np.roll, np.bincount and a dot product for each side's ρ."""
    rank = _quantiles(field)
    code, rank, counts, rho = (rank * bins).astype(np.uint16), (rank - 0.5).astype(np.float32), 0, np.zeros(3)
    for corners in offsets:
        (b, c), (rank_b, rank_c) = ([np.roll(each, -d, AXES) for d in corners] for each in (code, rank))
        counts += np.bincount(((code * bins + b) * bins + c).ravel(), minlength=bins**3)
        rho += [_dot(rank, rank_b), _dot(rank, rank_c), _dot(rank_b, rank_c)]
    density = counts.reshape((bins,) * 3) * bins**3 / counts.sum()
    return {"density": density, "spearman": rho / len(offsets) / _dot(rank, rank)}


def rank_correlation(field, most):
    """SciPy's ranks, then an FFT of the ranks and one of the values, in the field's precision."""
    lags = np.ix_(*[np.arange(-most, most + 1)] * 3)
    shell, found = np.rint(np.sqrt(sum(lag**2 for lag in lags))).astype(int).ravel(), {}
    for name, values in (
        ("spearman", (_quantiles(field) - 0.5).astype(field.dtype)),
        ("xi", field - field.mean()),
    ):
        covariance = fft.irfftn(np.abs(fft.rfftn(values)) ** 2, field.shape) / field.size
        means = np.bincount(shell, covariance[lags].ravel()) / np.bincount(shell)
        found[name] = means[1 : most + 1] / (means[0] if name == "spearman" else 1)
    return found


def one_point(field):
    centred = field - field.mean(dtype=float).astype(field.dtype)
    square = centred * centred
    variance, third, fourth = (
        _dot(a, b) / field.size for a, b in ((centred,) * 2, (square, centred), (square,) * 2)
    )
    pdf, _ = np.histogram(field, 100, density=True)
    return {
        "pdf": pdf,
        "variance": variance,
        "skewness": third / variance**1.5,
        "kurtosis": fourth / variance**2 - 3,
    }


def euler_numbers(field, fractions):
    """scikit-image's, which are for a box with edges."""
    return {
        "euler": np.array(
            [measure.euler_number(field > level) for level in np.quantile(field, 1 - fractions)]
        )
    }


def tophat(field, radius):
    """An FFT of the whole box, in the field's precision."""
    (weights,), window = window_factors("tophat", radius, np.ones(3)), np.zeros_like(field)
    cells = np.arange(len(weights)) - len(weights) // 2
    window[np.ix_(cells, cells, cells)] = weights / weights.sum()
    return fft.irfftn(fft.rfftn(field) * fft.rfftn(window), field.shape)


def gaussian(field, radius):
    return fft.irfftn(ndimage.fourier_gaussian(fft.rfftn(field), radius, field.shape[-1]), field.shape)


def added_at(positions, shape):
    """Cloud in cell with np.add.at."""
    place = positions.T * np.array(shape, float)[:, None] - 0.5
    low, grid = np.floor(place).astype(int), np.zeros(np.prod(shape))
    shares = [1 - (place - low), place - low]
    for a, b, c in np.ndindex(2, 2, 2):
        cell = np.ravel_multi_index((low[0] + a, low[1] + b, low[2] + c), shape, mode="wrap")
        np.add.at(grid, cell, shares[a][0] * shares[b][1] * shares[c][2])
    return (grid / grid.mean() - 1).reshape(shape)


def pylians(positions, shape):
    """It has cell centres where we have cell edges, so the positions come shifted by half a cell."""
    grid = np.zeros(shape, "float32")
    MAS_library.MA(positions, grid, 1.0, "CIC")
    grid /= grid.mean(dtype=float)
    return grid - 1


def generate(shape, spectrum):
    """White noise, filtered by an FFT. The spacing is 1."""
    waves = np.ix_(*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]))
    amplitude = np.sqrt(spectrum(2 * np.pi * np.sqrt(sum(wave**2 for wave in waves))))
    amplitude[0, 0, 0] = 0
    return fft.irfftn(fft.rfftn(np.random.default_rng(0).standard_normal(shape)) * amplitude, shape)
