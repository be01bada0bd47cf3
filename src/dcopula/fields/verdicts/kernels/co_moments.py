"""The Hermite co-moments of pairs of cells, and how far they lie from a Gaussian copula's.

The co-moment (j, k) is the mean of hⱼ(z₁) hₖ(z₂) over pairs of normal scores, taken both ways round. Under a
Gaussian copula the correlation (1, 1) fixes all the others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, kernel
from dcopula.fields.kernels import hermite, hotelling
from dcopula.fields.kernels.cell_records import as_3d
from dcopula.fields.kernels.hotelling import Tiles
from dcopula.fields.kernels.pair_counts import OffsetGroup

#: The co-moments that are tested.
ORDERS = ((1, 2), (2, 2), (1, 3))

_STRETCH = 1024
_ZERO: Any = np.float32(0.0)  # a stretch is summed in single precision


def measure(counts: np.ndarray, tiles: Tiles, *, groups: Sequence[OffsetGroup]) -> dict[str, np.ndarray]:
    """By row: the mean `excess` of each co-moment over the Gaussian copula's.

    Each offset is compared at its own correlation, since a mixture of Gaussian copulas is not Gaussian.
    """
    scores = hermite.orthonormal_scores(counts, 3)
    table, sums = scores.astype(np.float32), [np.zeros((sum(map(len, g.rows.values())), 4)) for g in groups]
    for boxes in tiles:
        tile = _plain(next(boxes))
        for group, own, box in zip(groups, sums, boxes, strict=True):
            _add_products(tile, _plain(box), table, np.concatenate([*group.shifts(box.shape).values()]), own)
    correlation, *found = np.concatenate(sums).T / counts.sum()

    series, variances = scores @ hermite.integrals(counts).T, scores**2 @ counts / counts.sum()
    r = hermite.correlation_at(correlation, hermite.covariances(series[0], series[0], variances[0]))
    curves = (
        hermite.covariances(series[j - 1], series[k - 1], (j == k) * variances[j - 1]) for j, k in ORDERS
    )
    excess = np.array(found) - [np.interp(r, hermite.CORRELATIONS, curve) for curve in curves]
    row = np.concatenate([np.full(len(offsets), k) for group in groups for k, offsets in group.rows.items()])
    return {"excess": np.transpose([np.bincount(row, each) / np.bincount(row) for each in excess])}


def judge(measures: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The excess allows for the correlation already, so that is not regressed out.

    Surrogates are fitted to the field's correlation. A regression on it would take variance from them
    that it cannot take from the field, and reject one tied null in eight.
    """
    excess = measures["excess"]
    rows = [(excess[:, row], None) for row in range(excess.shape[1])]
    residual, sd = hotelling.residual_and_sd(excess)
    return hotelling.verdicts(rows, (excess, None)) | {"residual": residual, "residual_sd": sd}


def _plain(grades: np.ndarray) -> np.ndarray:
    return as_3d(np.require(grades, requirements=["C", "W"]))


@kernel
def _add_products(
    near: np.ndarray, far: np.ndarray, table: np.ndarray, shifts: np.ndarray, sums: np.ndarray
) -> None:
    """As in `shifted.py`, loops run over stretches of the flattened box, with 0 for the tile in its halo."""
    (_, height, width), flat, half = far.shape, far.ravel(), np.float32(0.5)
    b1, b2, b3 = (
        np.empty(len(flat), np.float32),
        np.empty(len(flat), np.float32),
        np.empty(len(flat), np.float32),
    )
    for k in range(len(flat)):
        b1[k], b2[k], b3[k] = table[0, flat[k]], table[1, flat[k]], table[2, flat[k]]
    size = (near.shape[1] - 1) * width + near.shape[2]
    a1, a2, a3 = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    for k in range(size):
        a1[k] = a2[k] = a3[k] = 0.0
    for x in range(len(near)):
        for y in range(near.shape[1]):
            for z in range(uint64(near.shape[2])):
                at, grade = uint64(y * width) + z, near[x, y, z]
                a1[at], a2[at], a3[at] = table[0, grade], table[1, grade], table[2, grade]
        for start in range(0, size, _STRETCH):
            for k in range(len(shifts)):
                p, q = uint64(start), uint64(x * height * width + start + shifts[k])
                s11 = s12 = s22 = s13 = _ZERO
                for z in range(uint64(min(_STRETCH, size - start))):
                    s11 = accumulate(s11, a1[p + z] * b1[q + z])
                    s12 = accumulate(s12, a1[p + z] * b2[q + z] + a2[p + z] * b1[q + z])
                    s22 = accumulate(s22, a2[p + z] * b2[q + z])
                    s13 = accumulate(s13, a1[p + z] * b3[q + z] + a3[p + z] * b1[q + z])
                sums[k, 0] += s11
                sums[k, 1] += half * s12
                sums[k, 2] += s22
                sums[k, 3] += half * s13
