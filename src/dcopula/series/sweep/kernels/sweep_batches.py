"""What `sweep` does to one batch: training and applying, fused."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula.series.dependence.kernels.copulas import copula_variables
from dcopula.series.dependence.kernels.fit_batches import fit_model
from dcopula.series.dependence.kernels.flags import Flagging, count_flags, flag_steps
from dcopula.series.dependence.kernels.seasonal_copulas import Year
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.dependence.kernels.vines import under_vines
from dcopula.series.margins.kernels.observing import Method, observe


@once_for_empty_cells
def sweep(
    *series: np.ndarray,
    method: Method,
    fitting: Fitting,
    flagging: Flagging,
    learnt_year: Year | None,
    year: Year | None,
    given: Mapping[str, np.ndarray] | None = None,
) -> Results:
    """`learnt_year` has the parts of the steps that are learnt from, and `year` those of all."""
    observed = observe(series, method, given)
    model = fit_model(observed.to_fit, fitting, learnt_year)
    needed = (*copula_variables(fitting.families), "kendall", "n", "tau_waves")
    dependence = {name: model[name] for name in needed if name in model}
    steps = [*observed.every, *(observed.extrapolation or ())]
    found = under_vines(partial(flag_steps, flagging=flagging), dependence, fitting.families, year, steps)

    by_part = year.folding if year and year.separate else None
    n_low, n_high = count_flags(by_part.fold(found["flag"]) if by_part else found["flag"])
    counts = {"n_low": n_low, "n_high": n_high}
    beyond = {"extrapolated": observed.extrapolation.extrapolated} if observed.extrapolation else {}
    return model | observed.corrections | found | (by_part.unfold(counts) if by_part else counts) | beyond
