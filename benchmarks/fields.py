"""The functions of fields, on float32 data in memory."""

import numpy as np
from scipy import ndimage, stats

import dcopula as dc
from benchmarks.timing import Race
from dcopula.kernels.offsets import offsets_around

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


def races():
    field, separations = generated(256), [4, 12]
    peer = {"NumPy": lambda: rolled_pair_copula(field, separations)}
    size = ("256³, 2 × 48 directions", field.size)
    yield Race(
        "pair_copula", *size, lambda: dc.fields.pair_copula(field, separations), peer, 6, copulas_agree
    )
