"""From counted or drawn pairs to the binned copula, beside the Gaussian one."""

from collections.abc import Iterable

import numpy as np

from dcopula.kernels import correlation
from dcopula.kernels.gaussian_reference import gaussian_reference
from dcopula.kernels.global_ranks import Census, Standing
from dcopula.kernels.pair_counts import PairSums, describe_cells
from dcopula.kernels.ranks import Ranking, rank_rows

Results = dict[str, np.ndarray]


def from_sums(sums: PairSums, census: Census, *, offsets: np.ndarray, either_way: bool) -> Results:
    """The result for all pairs of a periodic box, given the number of `offsets` in each row."""
    total = census.inside
    rows = []
    for counts, ranks, values, n in zip(
        sums.counts, sums.rank_products, sums.value_products, offsets, strict=True
    ):
        counts = counts + counts.T if either_way else counts
        rho = ranks / n / sums.rank_squares if sums.rank_squares else np.nan
        xi = values / n / total - (sums.values / total) ** 2
        rows.append(_row(counts, sums.cells, sums.cells, rho, xi, census.largest_tie / total))
    return _stacked(rows)


def from_draws(tiles: Iterable[list[np.ndarray]], *, bins: int) -> Results:
    """The result for drawn pairs, each side ranked on its own."""
    rows = []
    for parts in zip(*tiles, strict=True):
        ends = np.concatenate(parts, axis=1, dtype=np.float64)
        near, far = rank_rows(ends[:1].copy()), rank_rows(ends[1:].copy())
        codes = _codes(ends[0], near, bins) * (2 * bins) + _codes(ends[1], far, bins)
        counts = np.bincount(codes, minlength=4 * bins * bins).reshape(2 * bins, 2 * bins)
        xi = np.mean((ends[0] - ends[0].mean()) * (ends[1] - ends[1].mean()))
        tied = max(near.size.max(), far.size.max()) / len(codes)
        rho = correlation.spearman(near, far)[0]
        rows.append(_row(counts, counts.sum(axis=1), counts.sum(axis=0), rho, xi, tied))
    return _stacked(rows)


def _codes(values: np.ndarray, ranking: Ranking, bins: int) -> np.ndarray:
    standing = Standing(ranking.below[0], ranking.size[0], len(values))
    return describe_cells(values, standing, bins=bins)["code"].astype(np.int64)


def _row(
    counts: np.ndarray, near: np.ndarray, far: np.ndarray, rho: float, xi: float, tied: float
) -> Results:
    """One separation's variables, from the pairs per code and each side's cells per code."""
    bins = len(counts) // 2
    (near_shares, near_ties), (far_shares, far_ties) = _margin(near), _margin(far)
    mass = near_shares.T @ (counts / counts.sum()) @ far_shares
    copula = np.pad(mass.cumsum(axis=0).cumsum(axis=1), (1, 0))
    r, gaussian = gaussian_reference(rho, near_ties, far_ties, bins)
    expected = np.diff(np.diff(gaussian, axis=0), axis=1)
    # Differences of the Gaussian copula are rounding noise below this.
    ratio = mass / np.where(expected > 1e-13, expected, np.nan)
    found = {"copula": copula, "density": mass * bins**2, "gaussian": gaussian, "density_ratio": ratio}
    numbers = {"spearman": rho, "gaussian_r": r, "xi": xi, "tied_fraction": tied, "pairs": counts.sum()}
    numbers["max_deviation"] = np.abs(copula - gaussian).max()
    return found | {name: np.asarray(number) for name, number in numbers.items()}


def _margin(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of each code in each bin, and the stretches of (0, 1] where one value fills a bin or more."""
    bins, total = len(cells) // 2, cells.sum()
    size = cells[bins:] * bins
    stop = np.cumsum(cells[:bins] + cells[bins:]) * bins
    edges = np.arange(bins + 1) * total
    overlap = np.diff(np.clip(edges, (stop - size)[:, None], stop[:, None]), axis=1)
    shares = np.vstack([np.eye(bins), overlap / np.maximum(size, 1)[:, None]])
    filling = (size >= total) & (cells[bins:] > 1)
    return shares, np.column_stack([stop - size, stop])[filling] / (total * bins)


def _stacked(rows: list[Results]) -> Results:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
