"""Counts triangles of cells by their quantile bins."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from dcopula._numerics.compiling import accumulate, kernel
from dcopula._numerics.global_ranks import Census
from dcopula.fields.kernels import copula_table, jackknife
from dcopula.fields.kernels import gaussian_reference as reference
from dcopula.fields.kernels.cell_records import Cells
from dcopula.fields.kernels.offsets import Span
from dcopula.fields.kernels.pair_counts import OffsetGroup
from dcopula.fields.kernels.shifted import dot


class TripletSums(NamedTuple):
    counts: np.ndarray  # (code, code, code)
    products: np.ndarray  # of the ranks along each side
    squares: float


def spans_of(groups: list[OffsetGroup]) -> list[Span]:
    """For each group, the offsets of the second corner and those of the third."""
    return [
        span for group in groups for span in zip(np.split(group.low, 2), np.split(group.high, 2), strict=True)
    ]


def sum_triplets(boxes: Iterable[np.ndarray], *, groups: list[OffsetGroup], bins: int) -> TripletSums:
    """A group's offsets are those of the second corner and then the third; `boxes` has one for each."""
    boxes, codes = iter(boxes), 2 * bins
    tile, counts, products = Cells.of(next(boxes)), np.zeros(codes**3, np.int64), np.zeros(3)
    for group in groups:
        arguments: list[Any] = [tile.code, tile.rank]
        for offsets, box in zip(np.hsplit(group.rows[0] - group.low, 2), boxes, strict=False):
            arguments += [*Cells.of(box)[:2], np.ravel_multi_index(tuple(offsets.T), box.shape)]
        arguments += [codes, products]
        counts += _count(*arguments)
    triangles = sum(len(group.rows[0]) for group in groups)
    return TripletSums(
        counts.reshape((codes,) * 3), products, triangles * dot(tile.rank, tile.rank, np.zeros(1, int))
    )


def tabulate(parts: Mapping[int, TripletSums], census: Census, *, bins: int) -> dict[str, np.ndarray]:
    """The three-point copula, beside the Gaussian one that has each side's ρ."""
    sums = jackknife.total(parts)
    ties, rho = copula_table.filling_ties(sums.counts, bins), sums.products / (sums.squares or np.nan)
    r = [reference.correlation(each, ties[0], ties[0]) for each in rho]
    found = copula_table.beside_gaussian(
        copula_table.binned_mass(sums.counts, bins), reference.at_edges(r, ties, bins)
    )
    if len(parts) > 1:
        found |= copula_table.standard_errors([part.counts for part in parts.values()], bins, r)
    numbers = {"triplets": sums.counts.sum(), "tied_fraction": census.largest_tie / census.inside}
    return (
        found
        | {"spearman": rho, "gaussian_r": np.array(r)}
        | {name: np.asarray(n) for name, n in numbers.items()}
    )


@kernel
def _count(
    code: np.ndarray,
    rank: np.ndarray,
    second_code: np.ndarray,
    second_rank: np.ndarray,
    second_shifts: np.ndarray,
    third_code: np.ndarray,
    third_rank: np.ndarray,
    third_shifts: np.ndarray,
    codes: int,
    products: np.ndarray,
) -> np.ndarray:
    table, length = np.zeros(2 * codes**3, np.uint32), uint64(code.shape[2])
    b, c, rank_b, rank_c = second_code.ravel(), third_code.ravel(), second_rank.ravel(), third_rank.ravel()
    counter = np.empty(code.shape[2], np.uint32)
    ab = ac = bc = 0.0
    for x in range(code.shape[0]):
        for y in range(code.shape[1]):
            for k in range(len(second_shifts)):
                p = uint64((x * second_code.shape[1] + y) * second_code.shape[2] + second_shifts[k])
                q = uint64((x * third_code.shape[1] + y) * third_code.shape[2] + third_shifts[k])
                for z in range(length):
                    counter[z] = (code[x, y, z] * np.uint32(codes) + b[p + z]) * np.uint32(codes) + c[q + z]
                # Neighbours often hit one counter, and would wait for each other in a single table.
                for z in range(uint64(1), length, uint64(2)):
                    table[counter[z - uint64(1)]] += 1
                    table[counter[z] + uint64(codes**3)] += 1
                table[counter[-1]] += length % uint64(2)
                for z in range(length):
                    one, two = np.float64(rank[x, y, z]), np.float64(rank_b[p + z])
                    ab, ac = accumulate(ab, one * two), accumulate(ac, one * rank_c[q + z])
                    bc = accumulate(bc, two * rank_c[q + z])
    for side, total in enumerate((ab, ac, bc)):
        products[side] += total
    return table[: codes**3] + table[codes**3 :]
