"""The field statistics, straight from their definitions."""

import numpy as np
from scipy import stats


def bin_shares(values, bins):
    """For each value, the share of its stretch of ranks that lies in each bin."""
    start, stop = (
        (stats.rankdata(values, "min") - 1) / values.size,
        stats.rankdata(values, "max") / values.size,
    )
    overlap = np.diff(np.clip(np.linspace(0, 1, bins + 1), start[:, None], stop[:, None]), axis=1)
    return overlap / (stop - start)[:, None]


def pair_copula(values, offsets, bins):
    """The density, ρ and ξ of all pairs (i, i + d)."""
    cells = np.arange(values.size).reshape(values.shape)
    near = np.tile(cells.ravel(), len(offsets))
    far = np.concatenate([np.roll(cells, np.negative(d), range(values.ndim)).ravel() for d in offsets])
    flat = values.ravel().astype(float)
    shares, ranks = bin_shares(flat, bins), stats.rankdata(flat)
    density = shares[near].T @ shares[far] / len(near) * bins**2
    return density, np.corrcoef(ranks[near], ranks[far])[0, 1], np.cov(flat[near], flat[far], ddof=0)[0, 1]


def shell(separation, spacing):
    """All offsets within half a cell of the separation."""
    reach = int(separation / min(spacing)) + 2
    offsets = np.indices((2 * reach + 1,) * len(spacing)).reshape(len(spacing), -1).T - reach
    length = np.linalg.norm(offsets * spacing, axis=1)
    return offsets[(np.abs(length - separation) <= max(spacing) / 2) & (length > 0)]


def sphere(radius, spacing, points=40):
    """Top-hat weights from so many points per cell and axis."""
    reach = [int(radius / step) + 1 for step in spacing]
    axes = [
        ((np.arange((2 * n + 1) * points) + 0.5) / points - n - 0.5) * step
        for n, step in zip(reach, spacing, strict=True)
    ]
    inside = sum(axis**2 for axis in np.ix_(*axes)) < radius**2
    weights = inside.reshape([size for n in reach for size in (2 * n + 1, points)]).sum(
        tuple(range(1, 2 * len(reach), 2))
    )
    return weights / weights.sum()
