"""What `significance` does to one batch."""

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.series.kernels.pairs import Ranked
from dcopula.series.margins.kernels.preparation import Preparation, pseudo_observations
from dcopula.series.significance.kernels.correlation_test import correlation_test


@once_for_empty_cells
def significance(*series: np.ndarray, preparation: Preparation) -> Results:
    ranked, every = pseudo_observations(series, preparation)
    return correlation_test(Ranked.of(every) if preparation.baseline else ranked, preparation)
