"""What `fit` and `empirical_copula` do to one batch."""

from collections.abc import Sequence

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.series.dependence.kernels import empirical
from dcopula.series.dependence.kernels.selection import Fitting, fit_rows
from dcopula.series.kernels.groups import gathered
from dcopula.series.kernels.pairs import Ranked, checked_pairs
from dcopula.series.margins.kernels.preparation import Preparation, pseudo_observations
from dcopula.series.margins.kernels.seasonal_moments import Seasons


def fit_pairs(
    *parts: np.ndarray, fitting: Fitting, members: Sequence[np.ndarray | None], grouped: bool
) -> Results:
    given = checked_pairs(*parts)
    models = [fit_rows(Ranked.of(given.take(steps)), fitting) for steps in members]
    return gathered(models, [], ()) if grouped else models[0]


@once_for_empty_cells
def fit_series(x: np.ndarray, y: np.ndarray, *, fitting: Fitting) -> Results:
    return fit_rows(pseudo_observations((x, y), Preparation(Seasons.one(x.shape[1])))[0], fitting)


def empirical_copula(*parts: np.ndarray, bins: int) -> Results:
    return empirical.binned(Ranked.of(checked_pairs(*parts)), bins)
