"""Compares a field's Minkowski functionals with its surrogates'."""

from functools import reduce

import numpy as np
from scipy import special

from dcopula.fields.kernels import hotelling, jackknife
from dcopula.fields.kernels.cell_records import TIE_BINS, of_grades
from dcopula.fields.kernels.hotelling import Tiles
from dcopula.fields.topology.kernels import excursions

#: For all fractions together, each curve is summed up in so many polynomials of the threshold.
SHAPES = 4


def measure(
    counts: np.ndarray, tiles: Tiles, *, fractions: np.ndarray, spacing: np.ndarray
) -> dict[str, np.ndarray]:
    records, cells = of_grades(counts, TIE_BINS), int(counts.sum())
    parts = (
        excursions.sum_elements(map(records.take, boxes), fractions=fractions, total=cells) for boxes in tiles
    )
    sums = reduce(jackknife.plus, parts)
    # ρ of neighbours across a face, an edge and a vertex, which set the height of a Gaussian field's curves.
    across = np.sum(excursions.kinds_of_element(len(spacing)), axis=1)
    products = np.bincount(across, sums.products) / np.bincount(across)
    curves = excursions.curves(sums.elements, cells, fractions=fractions, spacing=spacing)
    return curves | {"spearman": products[1:] / (products[0] or 1.0)}


def judge(measures: dict[str, np.ndarray], *, fractions: np.ndarray) -> dict[str, np.ndarray]:
    """Ties give each surrogate other volumes than the field has, so its curves are read at the field's."""
    spearman, volume = measures["spearman"], measures["volume"][0, : len(fractions)]
    names = [
        name
        for name in ("surface", "curvature", "euler", "genus")
        if name != "curvature" or spearman.shape[1] == 3
    ]
    rows = [
        excursions.at_volumes({name: measures[name][row] for name in ("volume", *names)}, volume)
        for row in range(len(spearman))
    ]
    curves = {name: np.array([row[name] for row in rows]) for name in names}
    tested = np.stack([curves[name] for name in names if name != "genus"], axis=1)
    shapes = np.polynomial.hermite_e.hermevander(special.ndtri(fractions), min(SHAPES, len(fractions)) - 1)
    each = ((tested[..., k], spearman) for k in range(len(fractions)))
    found = hotelling.verdicts(each, (tested @ shapes, spearman))
    for name, curve in curves.items():
        found[f"{name}_residual"], found[f"{name}_residual_sd"] = hotelling.residual_and_sd(curve, spearman)
    return found
