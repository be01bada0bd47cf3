"""From counted or drawn cells to the binned copula, beside the Gaussian one."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from dcopula._numerics import correlation
from dcopula._numerics.batches import Results
from dcopula._numerics.global_ranks import Census, Standing
from dcopula._numerics.ranks import Ranking, rank_rows
from dcopula.fields.kernels import gaussian_reference as reference
from dcopula.fields.kernels import jackknife
from dcopula.fields.kernels.cell_records import describe, in_rank_order
from dcopula.fields.kernels.pair_counts import PairSums


@np.errstate(invalid="ignore", divide="ignore")  # a row without pairs is just NaN
def from_sums(parts: Mapping[int, PairSums], *censuses: Census, bins: int, either_way: bool) -> Results:
    """The result for all pairs, from their sums in each sub-box."""
    sums, rows = jackknife.total(parts), []
    tied = max(census.largest_tie / max(census.inside, 1) for census in censuses)
    for row, ((rank_product, *squares), (product, *totals)) in enumerate(sums.moments):
        n = sums.counts[row].sum()
        if either_way:
            squares, totals = [np.mean(squares)] * 2, [np.mean(totals)] * 2
        rho = rank_product / np.sqrt(np.prod(squares)) if np.prod(squares) else np.nan
        tables = [part.counts[row] + either_way * part.counts[row].T for part in parts.values()]
        found = _pair_row(
            np.sum(tables, axis=0), bins, rho, product / n - np.prod(np.divide(totals, n)), tied
        )
        if len(tables) > 1:
            found |= standard_errors(tables, bins, [float(found["gaussian_r"])], spearman_se=_binned_spearman)
        rows.append(found)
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
        rows.append(_pair_row(counts, bins, correlation.spearman(near, far)[0], xi, tied))
    return _stacked(rows)


def binned_mass(counts: np.ndarray, bins: int) -> np.ndarray:
    """The probability of each bin, with uniform margins, from counts by code along two or three axes."""
    mass = in_rank_order(counts) / counts.sum()
    for start, stop in _stretches(counts):
        overlap = np.diff(np.clip(np.linspace(0.0, 1.0, bins + 1), start[:, None], stop[:, None]), axis=1)
        # Each product puts its axis last, so after all of them the axes are in order again.
        mass = np.tensordot(mass, overlap / np.where(stop > start, stop - start, 1.0)[:, None], (0, 0))
    return mass


def filling_ties(counts: np.ndarray, bins: int, like: np.ndarray | None = None) -> list[np.ndarray]:
    """For each axis, the stretches of the values that fill a bin or more: here, or in the counts `like`."""
    ours, theirs = (
        [np.column_stack(ends)[1::2] for ends in _stretches(c)]
        for c in (counts, counts if like is None else like)
    )
    return [a[np.diff(b)[:, 0] * bins > 1.0 - 1e-9] for a, b in zip(ours, theirs, strict=True)]


def beside_gaussian(mass: np.ndarray, gaussian: np.ndarray) -> Results:
    """The variables that compare a binned copula with the `gaussian` one at its edges."""
    copula, expected = cumulative(mass), _masses(gaussian)
    return {
        "copula": copula,
        "density": mass * mass.size,
        "gaussian": gaussian,
        # Differences of the Gaussian copula are rounding noise below this.
        "density_ratio": mass / np.where(expected > 1e-13, expected, np.nan),
        "max_deviation": np.abs(copula - gaussian).max(),
    }


def cumulative(mass: np.ndarray) -> np.ndarray:
    for axis in range(mass.ndim):
        mass = mass.cumsum(axis=axis)
    return np.pad(mass, (1, 0))


def standard_errors(
    tables: Sequence[np.ndarray], bins: int, r: Sequence[float], **others: Callable[[np.ndarray], float]
) -> Results:
    """Of the density, of the copula and of any `others`, from each sub-box's counts.

    The Gaussian copula of correlations `r` is tied as the field is, so a comparison with it does not suffer
    from the scatter in the ties' shares. That is taken out of the replicates too.
    """
    whole: np.ndarray = np.sum(tables, axis=0)
    replicates = [whole - table for table in tables if table.any() and (whole != table).any()] or [whole]
    masses = np.array([binned_mass(counts, bins) for counts in replicates])
    if any(map(len, filling_ties(whole, bins))):
        masses -= [
            _masses(reference.at_edges(r, filling_ties(counts, bins, whole), bins)) for counts in replicates
        ]
    found = {"density_se": masses * masses[0].size, "copula_se": np.array(list(map(cumulative, masses)))}
    found |= {
        name: np.array([statistic(counts) for counts in replicates]) for name, statistic in others.items()
    }
    return {name: jackknife.standard_error(values) for name, values in found.items()}


def _masses(copula: np.ndarray) -> np.ndarray:
    for axis in range(copula.ndim):
        copula = np.diff(copula, axis=axis)
    return copula


def _stretches(counts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each axis, where each code's stretch of (0, 1] starts and stops, in the order of rank."""
    axes = range(counts.ndim)
    margins = [in_rank_order(counts.sum(tuple(other for other in axes if other != axis))) for axis in axes]
    return [((size.cumsum() - size) / size.sum(), size.cumsum() / size.sum()) for size in margins]


def _binned_spearman(counts: np.ndarray) -> float:
    (a, a_size), (b, b_size) = ((start + stop - 1.0, stop - start) for start, stop in _stretches(counts))
    spread = np.sqrt((a_size @ a**2) * (b_size @ b**2))
    return a @ in_rank_order(counts) @ b / counts.sum() / spread if spread else np.nan


def _codes(values: np.ndarray, ranking: Ranking, bins: int) -> np.ndarray:
    standing = Standing(ranking.below[0], ranking.size[0], len(values))
    return describe(values, standing, bins=bins)["code"].astype(np.int64)


def _pair_row(counts: np.ndarray, bins: int, rho: float, xi: float, tied: float) -> Results:
    ties = filling_ties(counts, bins)
    r = reference.correlation(rho, *ties)
    numbers = {"spearman": rho, "gaussian_r": r, "xi": xi, "tied_fraction": tied, "pairs": counts.sum()}
    found = beside_gaussian(binned_mass(counts, bins), reference.at_edges([r], ties, bins))
    return found | {name: np.asarray(number) for name, number in numbers.items()}


def _stacked(rows: list[Results]) -> Results:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
