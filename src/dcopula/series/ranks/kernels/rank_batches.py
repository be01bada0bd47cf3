"""What ranking and the rank correlations do to one batch."""

import numpy as np

from dcopula._numerics import correlation, scrambling
from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula._numerics.global_ranks import Standing
from dcopula._numerics.normal import normal_scores
from dcopula._numerics.ranks import rank_pairs, rank_rows


def scaled_ranks(values: np.ndarray, *, scale: str, seed: int | None = None) -> Results:
    """A `seed` breaks ties at random."""
    ranking = rank_rows(values)
    if seed is not None:
        spans, steps = (ranking.below, ranking.size), np.arange(values.shape[1])
        ranking = rank_rows(
            scrambling.untied(*spans, steps, scrambling.fingerprint(*spans, steps, axis=1), seed)
        )
    return {scale: ranking.mean_ranks() if scale == "rank" else _from_uniform(ranking.uniform(), scale)}


def scaled_standing(values: np.ndarray, standing: Standing, *, scale: str) -> np.ndarray:
    ranks = standing.mean_ranks()
    return ranks if scale == "rank" else _from_uniform(np.divide(ranks, standing.total + 1, out=ranks), scale)


@once_for_empty_cells
def spearman(x: np.ndarray, y: np.ndarray) -> Results:
    return {"spearman": correlation.spearman(*rank_pairs(x, y))}


@once_for_empty_cells
def kendall(x: np.ndarray, y: np.ndarray) -> Results:
    return {"kendall": correlation.kendall(*rank_pairs(x, y))}


def _from_uniform(uniform: np.ndarray, scale: str) -> np.ndarray:
    return uniform if scale == "uniform" else normal_scores(uniform)
