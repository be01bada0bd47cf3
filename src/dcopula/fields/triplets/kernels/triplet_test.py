"""Compares a field's three-point copula with its surrogates'."""

from functools import reduce

import numpy as np

from dcopula.fields.kernels import copula_table, hermite, hotelling, jackknife
from dcopula.fields.kernels.cell_records import of_grades
from dcopula.fields.kernels.hotelling import Tiles
from dcopula.fields.kernels.pair_counts import OffsetGroup
from dcopula.fields.triplets.kernels.triplet_counts import sum_triplets

#: The Hermite co-moments that are tested: the lowest in which all three corners take part.
ORDERS = ((1, 1, 1), (2, 1, 1), (1, 2, 1), (1, 1, 2))


def measure(
    counts: np.ndarray, tiles: Tiles, *, groups: list[OffsetGroup], bins: int
) -> dict[str, np.ndarray]:
    records = of_grades(counts, bins)
    sums = reduce(
        jackknife.plus, (sum_triplets(map(records.take, boxes), groups=groups, bins=bins) for boxes in tiles)
    )
    mass = copula_table.binned_mass(sums.counts, bins)
    return {"density": mass * bins**3 / mass.sum(), "spearman": sums.products / (sums.squares or 1.0)}


def judge(measures: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    density, spearman = measures["density"], measures["spearman"]
    scores = hermite.orthonormal_scores(np.ones(density.shape[1]), 2)
    moments = np.einsum("suvw,iu,jv,kw->sijk", density, scores, scores, scores, optimize=True)
    p, sigma = hotelling.p_and_sigma(
        np.transpose([moments[:, i - 1, j - 1, k - 1] for i, j, k in ORDERS]), spearman
    )
    residual, sd = hotelling.residual_and_sd(density, spearman)
    return {"p_value": np.asarray(p), "sigma": np.asarray(sigma), "residual": residual, "residual_sd": sd}
