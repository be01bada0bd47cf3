"""Whether the dependence in each cell is more than chance."""

from functools import partial

import numpy as np
import xarray as xr

from dcopula._engine.whole_maps import map_whole
from dcopula._labels.arguments import Series, between
from dcopula._labels.calendars import Dim, holds_dates
from dcopula._labels.grid_matching import take
from dcopula._labels.matching import match
from dcopula._labels.results import declared
from dcopula.series.cellwise import along, apply
from dcopula.series.margins.preparing import Span, prepare
from dcopula.series.series_variables import SERIES
from dcopula.series.significance.kernels import significance_batches
from dcopula.series.significance.kernels.correlation_test import discoveries


def significance(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool = True,
    fdr: float = 0.05,
) -> xr.Dataset:
    """Test Spearman's ρ of the anomalies against independence, in every cell.

    Parameters
    ----------
    x, y
        The series, matched as by `align`.
    dim, by, baseline, detrend
        As for `standardize`. Trends are removed by default, as any two trends correlate.
    fdr
        The share of the `significant` cells that may be false discoveries, on average.

    Returns
    -------
    xarray.Dataset
        `spearman`; `n_effective`, the number of independent pairs that would tell as much; the two-sided
        `p_value` of each cell on its own; and `significant`, among all cells that have one.

    Examples
    --------
    >>> bool(dc.significance(x, y).significant.all())
    True
    """
    fdr = between("fdr", fdr, 0, 1)
    x, y, dims, record = match(x, y, dim)
    if holds_dates(x, dims[-1]):  # memory is measured from one step to the next
        x, y = (take(array, {dims[-1]: np.argsort(x[dims[-1]].values)}) for array in (x, y))
    prepared = prepare([x, y], dims, by, baseline, detrend)
    kernel = partial(significance_batches.significance, preparation=prepared.preparation)
    parameters = along(dims) | prepared.record | {"fdr": fdr} | record
    outputs = ["spearman", "p_value", "n_effective"]
    result = apply("significance", kernel, [x, y], dims, outputs, parameters, references=prepared.references)
    passing = map_whole(partial(discoveries, fdr=fdr), result.p_value.data, bool)
    result["significant"] = declared(SERIES["significant"], result.p_value.dims, passing)
    return result
