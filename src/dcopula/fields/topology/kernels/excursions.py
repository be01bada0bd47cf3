"""Minkowski functionals of excursion sets, for all thresholds in one pass.

The set above a threshold is a union of closed cells. A face, edge or vertex belongs to it if any cell that
it touches does, so a histogram of the highest level around each counts them for all thresholds at once.
Elements are named by the axes across which they join cells: none for a cell, all for a vertex.
"""

import itertools
import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from dcopula._numerics.global_ranks import Census, bucket_of
from dcopula.fields.kernels import copula_table, jackknife
from dcopula.fields.kernels import gaussian_reference as reference
from dcopula.fields.kernels.cell_records import TIE_BINS, as_3d
from dcopula.fields.kernels.shifted import dot
from dcopula.fields.topology.kernels.gaussian_excursions import gaussian_shares

# Thresholds that are always measured, as normal scores: for the shift, and to re-threshold replicates.
_NU = np.linspace(-3.0, 3.0, 61)
_CENTRAL = np.abs(_NU) < 1.05
_CROFTON = {1: 1.0, 2: np.pi / 4, 3: 2 / 3}  # the true boundary over the staircase's, for an isotropic set


class ExcursionSums(NamedTuple):
    elements: np.ndarray  # (element, level)
    products: np.ndarray  # of the ranks of a cell and its neighbours across each element, averaged
    cells: np.ndarray  # by code


def kinds_of_element(ndim: int) -> list[tuple[int, ...]]:
    return list(itertools.product((0, 1), repeat=ndim))


def _all_fractions(fractions: np.ndarray) -> np.ndarray:
    return np.concatenate([fractions, special.ndtr(-_NU)])


def sum_elements(boxes: Iterable[np.ndarray], *, fractions: np.ndarray, total: int) -> ExcursionSums:
    """`boxes` gives a tile with one more cell on every side."""
    (box,) = boxes
    rank, inner = box["rank"].copy(), (slice(1, -1),) * box.ndim
    thresholds = np.sort(total * (1.0 - 2.0 * _all_fractions(fractions)))
    level = bucket_of(rank[(slice(1, None),) * box.ndim], thresholds).astype(np.uint16)
    highest = [level]
    for axis in range(box.ndim):
        moved = (np.moveaxis(part, axis, 0) for part in highest)
        highest = [
            np.moveaxis(each, 0, axis)
            for part in moved
            for each in (part[:-1], np.maximum(part[:-1], part[1:]))
        ]
    elements = np.array([np.bincount(part.ravel("K"), minlength=len(thresholds) + 1) for part in highest])

    tile, products = as_3d(rank[inner].copy()), []
    for element in kinds_of_element(box.ndim):
        # d and −d give the same sum over the box, so half of the diagonals will do.
        diagonals = sorted(set(itertools.product(*((1 - n, 1 + n) for n in element))))
        diagonals = diagonals[: (len(diagonals) + 1) // 2]
        shifts = np.ravel_multi_index(tuple(np.transpose(diagonals)), box.shape)
        products.append(dot(tile, as_3d(rank), shifts) / len(shifts))
    return ExcursionSums(
        elements, np.array(products), np.bincount(box["code"][inner].ravel(), minlength=2 * TIE_BINS)
    )


def tabulate(
    parts: Mapping[int, ExcursionSums], census: Census, *, fractions: np.ndarray, spacing: np.ndarray
) -> dict[str, np.ndarray]:
    """The functionals at `fractions`, their Gaussian expectations, and the genus curve's shift."""
    sums, asked = jackknife.total(parts), slice(len(fractions))
    measured = partial(curves, cells=census.inside, fractions=fractions, spacing=spacing)
    found = measured(sums.elements)
    (ties,) = copula_table.filling_ties(sums.cells, TIE_BINS)
    r = [reference.correlation(rho, ties, ties) for rho in sums.products[1:] / (sums.products[0] or np.nan)]
    volume = found["volume"]
    gaussian = _functionals(
        gaussian_shares(np.array([1.0, *r]), volume, np.array(kinds_of_element(len(spacing))))
        * census.inside,
        census.inside,
        spacing,
    )
    result = {name: values[asked] for name, values in found.items()}
    result |= {f"gaussian_{name}": values[asked] for name, values in gaussian.items()}
    result["nu"] = -special.ndtri(volume[asked])

    def shift(genus: np.ndarray) -> float:
        ours, theirs = genus[len(fractions) :][_CENTRAL], gaussian["genus"][len(fractions) :][_CENTRAL]
        # A tie that swallows thresholds leaves no curve there.
        resolved = np.abs(volume[len(fractions) :] - special.ndtr(-_NU))[_CENTRAL].max() < 0.02
        if not (resolved and len(spacing) == 3 and ours @ theirs > 0):
            return np.nan
        fitted = theirs * (ours @ theirs) / (theirs @ theirs)
        return np.trapezoid((ours - fitted) * _NU[_CENTRAL]) / np.trapezoid(fitted)

    result["genus_shift"] = np.asarray(shift(found["genus"]))
    if len(parts) > 1:
        replicates = [at_volumes(measured(sums.elements - part.elements), volume) for part in parts.values()]
        for name in found:
            result[f"{name}_se"] = jackknife.standard_error(
                np.array([each[name][asked] for each in replicates])
            )
        result["genus_shift_se"] = jackknife.standard_error(
            np.array([shift(each["genus"]) for each in replicates])
        )
    return result


def curves(
    elements: np.ndarray, cells: int, *, fractions: np.ndarray, spacing: np.ndarray
) -> dict[str, np.ndarray]:
    """The functionals of a box of so many `cells`, at the `fractions` and then at the fixed thresholds."""
    place = np.argsort(np.argsort(-_all_fractions(fractions), kind="stable"))
    above = elements[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return _functionals(above[:, place] * (cells / elements[0].sum()), cells, spacing)


def _functionals(counts: np.ndarray, cells: int, spacing: np.ndarray) -> dict[str, np.ndarray]:
    """From the numbers of elements, by the intrinsic volumes of open boxes, which add."""
    ndim, box = len(spacing), cells * spacing.prod()
    intrinsic = np.zeros((ndim + 1, counts.shape[1]))
    for count, element in zip(counts, kinds_of_element(ndim), strict=True):
        sides = spacing[np.logical_not(element)]
        for k in range(len(sides) + 1):
            intrinsic[k] += (
                (-1) ** (len(sides) - k) * count * sum(map(math.prod, itertools.combinations(sides, k)))
            )
    return {
        "volume": counts[0] / cells,
        "surface": 2.0 * _CROFTON[ndim] * intrinsic[ndim - 1] / box,
        "curvature": np.pi * _CROFTON[3] * intrinsic[1] / box if ndim == 3 else np.nan * counts[0],
        "euler": intrinsic[0],
        "genus": -intrinsic[0] if ndim == 3 else intrinsic[0],
    }


def at_volumes(found: dict[str, np.ndarray], volume: np.ndarray) -> dict[str, np.ndarray]:
    """The curves that were `found`, at other volume fractions."""
    order = np.argsort(found["volume"], kind="stable")
    return {name: np.interp(volume, found["volume"][order], values[order]) for name, values in found.items()}
