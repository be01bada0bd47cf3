"""The functions of fields, on float32 data in memory."""

import numpy as np
from scipy import fft, ndimage, stats
from skimage import measure

import dcopula as dc
from benchmarks.timing import Race
from dcopula.kernels.space.offsets import offsets_around
from dcopula.kernels.space.windows import window_factors

try:
    import MAS_library  # Pylians, which has to be compiled, so it is in no extra
except ImportError:
    MAS_library = None

BINS = 50


def generated(side, seed=0):
    """A lognormal field, correlated over a few cells."""
    noise = np.random.default_rng(seed).standard_normal((side,) * 3, dtype="float32")
    smooth = ndimage.gaussian_filter(noise, 2, mode="wrap")
    return np.expm1(smooth / smooth.std())


def rolled_pair_copula(field, separations):
    """SciPy's ranks once, then np.roll, np.bincount and two dot products for each offset."""
    rank = (stats.rankdata(field).reshape(field.shape) - 0.5) / field.size
    code = (rank * BINS).astype(np.uint16)
    rank, value, line = (
        (rank - 0.5).astype(np.float32),
        field - field.mean(dtype=float).astype("f4"),
        code * BINS,
    )
    rows = []
    for separation in separations:
        offsets, counts, rho, xi = offsets_around(separation, np.ones(3), 48), 0, 0.0, 0.0
        for offset in offsets:
            counts += np.bincount((line + np.roll(code, -offset, (0, 1, 2))).ravel(), minlength=BINS**2)
            rho += 12 * float(np.vdot(rank, np.roll(rank, -offset, (0, 1, 2))))
            xi += float(np.vdot(value, np.roll(value, -offset, (0, 1, 2))))
        pairs, counts = field.size * len(offsets), counts.reshape(BINS, BINS)
        rows.append(((counts + counts.T) * BINS**2 / (2 * pairs), rho / pairs, xi / pairs))
    return [np.array(column) for column in zip(*rows, strict=True)]


def copulas_agree(ours, theirs):
    density, rho, xi = theirs
    np.testing.assert_allclose(ours.density, density, atol=1e-3)
    np.testing.assert_allclose([ours.spearman, ours.xi], [rho, xi], rtol=1e-3, atol=1e-4)


def added_at(positions, cells):
    """Cloud in cell with np.add.at."""
    place = positions.T * np.float64(cells) - 0.5
    low, grid = np.floor(place).astype(int), np.zeros(cells**3)
    shares = [1 - (place - low), place - low]
    for a, b, c in np.ndindex(2, 2, 2):
        cell = ((low[0] + a) % cells * cells + (low[1] + b) % cells) * cells + (low[2] + c) % cells
        np.add.at(grid, cell, shares[a][0] * shares[b][1] * shares[c][2])
    return (grid / grid.mean() - 1).reshape((cells,) * 3)


def pylians(positions, cells):
    grid = np.zeros((cells,) * 3, "float32")
    MAS_library.MA(positions, grid, 1.0, "CIC")
    grid /= grid.mean(dtype=float)
    return grid - 1


def convolved(field, radius):
    """A float32 FFT of the whole box."""
    (weights,), window = window_factors("tophat", radius, np.ones(3)), np.zeros_like(field)
    cells = np.arange(len(weights)) - len(weights) // 2
    window[np.ix_(cells, cells, cells)] = weights / weights.sum()
    return fft.irfftn(fft.rfftn(field) * fft.rfftn(window), field.shape)


def euler_numbers(field, fractions):
    """scikit-image's, which are for a box with edges."""
    return np.array([measure.euler_number(field > level) for level in np.quantile(field, 1 - fractions)])


def rolled_triplets(field, offsets, bins=10):
    """As for pairs: ranks once, then np.roll, np.bincount and a dot product for each side's ρ."""
    rank = (stats.rankdata(field).reshape(field.shape) - 0.5) / field.size
    code, rank, counts, rho = (rank * bins).astype(np.uint16), (rank - 0.5).astype(np.float32), 0, np.zeros(3)
    for corners in offsets:
        (b, c), (rank_b, rank_c) = ([np.roll(each, -d, (0, 1, 2)) for d in corners] for each in (code, rank))
        counts += np.bincount(((code * bins + b) * bins + c).ravel(), minlength=bins**3)
        rho += [np.vdot(rank, rank_b), np.vdot(rank, rank_c), np.vdot(rank_b, rank_c)]
    return counts.reshape((bins,) * 3) * bins**3 / counts.sum(), 12 * rho / counts.sum()


def triplets_agree(ours, theirs):
    np.testing.assert_allclose(ours.density, theirs[0], atol=1e-3)
    np.testing.assert_allclose(ours.spearman, theirs[1], atol=1e-3)


def within(atol, name=None):
    return lambda ours, theirs: np.testing.assert_allclose(
        ours[name] if name else ours, theirs, atol=atol, rtol=1e-5
    )


def races():
    field, separations = generated(256), [4, 12]
    size, peer = ("256³", field.size), {"NumPy": lambda: rolled_pair_copula(field, separations)}
    yield Race(
        "pair_copula, 2 × 48 directions",
        *size,
        lambda: dc.fields.pair_copula(field, separations),
        peer,
        6,
        copulas_agree,
    )
    for radius, target in ((2, 1), (16, 0.5)):
        peer = {"scipy.fft": lambda r=radius: convolved(field, r)}
        yield Race(
            f"smooth, radius {radius}",
            *size,
            lambda r=radius: dc.fields.smooth(field, r),
            peer,
            target,
            within(1e-4),
        )

    positions = np.random.default_rng(0).random((field.size, 3), "float32")
    ours, size = lambda: dc.fields.deposit(positions, 256, 1.0), ("256³ particles", field.size)
    yield Race("deposit", *size, ours, {"np.add.at": lambda: added_at(positions, 256)}, 10, within(1e-5))
    if MAS_library:
        # Pylians has cell centres where we have cell edges.
        shifted = (positions - np.float32(0.5 / 256)) % 1
        yield Race("deposit", *size, ours, {"Pylians": lambda: pylians(shifted, 256)}, 2, within(1e-3))

    # A rim of the lowest value makes our periodic box the same as one with edges.
    rimmed, fractions = np.pad(generated(254), 1, constant_values=-1), np.linspace(0.02, 0.94, 25)
    size, peer = ("256³", rimmed.size), {"scikit-image": lambda: euler_numbers(rimmed, fractions)}
    yield Race(
        "minkowski, 25 fractions",
        *size,
        lambda: dc.fields.minkowski(rimmed, fractions),
        peer,
        10,
        within(8, "euler"),
    )
    offsets = dc.fields.triplet_copula(field[:32, :32, :32], (4, 4, 4)).offsets.values
    size, peer = ("256³", field.size), {"NumPy": lambda: rolled_triplets(field, offsets)}
    yield Race(
        "triplet_copula, 48 triangles",
        *size,
        lambda: dc.fields.triplet_copula(field, (4, 4, 4)),
        peer,
        8,
        triplets_agree,
    )
