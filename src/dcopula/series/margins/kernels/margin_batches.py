"""What `standardize` and `pseudo_observations` do to one batch."""

import numpy as np

from dcopula._numerics.batches import Results
from dcopula.series.margins.kernels.preparation import Preparation, anomalies, pseudo_observations


def anomaly(values: np.ndarray, *own: np.ndarray, preparation: Preparation) -> Results:
    return {"anomaly": anomalies(values, preparation.references([values], own)[0], preparation)}


def pairs(*series: np.ndarray, preparation: Preparation) -> Results:
    found = pseudo_observations(series, preparation)[1]._asdict()
    # Widths that are never written take no memory.
    return {name: part for name, part in found.items() if name in ("u", "v") or part.any()}
