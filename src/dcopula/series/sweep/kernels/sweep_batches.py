"""What `sweep` does to one batch."""

import numpy as np

from dcopula._numerics.batches import Results, once_for_empty_cells
from dcopula._numerics.compiling import is_first
from dcopula.series.dependence.kernels.copulas import Copulas
from dcopula.series.dependence.kernels.flags import Flagging, flag_rows
from dcopula.series.dependence.kernels.selection import Fitting, fit_rows
from dcopula.series.kernels.groups import Members, gathered
from dcopula.series.kernels.pairs import Pairs, Ranked
from dcopula.series.margins.kernels.preparation import Preparation, pseudo_observations
from dcopula.series.margins.kernels.seasonal_moments import Seasons


@once_for_empty_cells
def sweep(
    *series: np.ndarray,
    preparation: Preparation,
    fitting: Fitting,
    flagging: Flagging,
    members: Members = None,
    fitted_members: Members = None,
) -> Results:
    _compile_for_ties(fitting, flagging)
    ranked, every = pseudo_observations(series, preparation)
    if members is None or fitted_members is None:
        return _fit_and_flag(ranked, every, fitting, flagging)
    found = (
        _fit_and_flag(Ranked.of(ranked.pairs.take(fitted)), every.take(steps), fitting, flagging)
        for fitted, steps in zip(fitted_members, members, strict=True)
    )
    return gathered(found, members, ("flag", "p"))


def _fit_and_flag(ranked: Ranked, every: Pairs, fitting: Fitting, flagging: Flagging) -> Results:
    model = fit_rows(ranked, fitting)
    rho = np.where(np.isnan(model["kendall"]), np.nan, ranked.spearman())
    return {**model, "spearman": rho, **flag_rows(every, Copulas.of(model, fitting.families), flagging)}


def _compile_for_ties(fitting: Fitting, flagging: Flagging) -> None:
    """The first sweep with a family takes every path once, so that no later one has to compile."""
    for family in fitting.families:
        if is_first(f"sweep-{family.name}"):
            x = np.maximum(np.arange(24.0) * [[1], [-1]] % 7, 3)
            ranked, every = pseudo_observations(
                (x, x[::-1].copy()), Preparation(Seasons.one(24), detrend=True)
            )
            _fit_and_flag(ranked, every, Fitting((family,), "mle", "aic", 3), flagging)
