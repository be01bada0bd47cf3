"""Whether the dependence in each cell is more than chance."""

import math
from functools import partial

import numpy as np
import xarray as xr

from dcopula._engine.whole_maps import map_whole
from dcopula._labels.arguments import Series, between
from dcopula._labels.calendars import Dim, Timeline
from dcopula._labels.date_forms import holds_dates
from dcopula._labels.grid_matching import take
from dcopula._labels.matching import match
from dcopula._labels.results import declared
from dcopula.series.cellwise import along, each_cell
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.kernels.folding import Folding
from dcopula.series.margins.margin_keywords import Margins, Span, plan_margins
from dcopula.series.series_variables import SERIES, declarations
from dcopula.series.significance.kernels import correlation_test


def significance(
    x: Series,
    y: Series,
    dim: Dim = "time",
    *,
    by: str | None = "auto",
    baseline: Span = None,
    detrend: bool | str = "auto",
    margins: Margins = "auto",
    per: str | None = "auto",
    fdr: float = 0.05,
) -> xr.Dataset:
    """Test in every cell whether the anomalies depend on each other more than chance would give.

    The test is of Spearman's ρ. It allows for each series' memory, and for the number of cells tested.

    Parameters
    ----------
    x, y
        The series, matched as by `align`.
    dim, by, detrend, margins
        As for `pseudo_observations`. As any two trends correlate, "auto" removes them even without dates. Of
        an ensemble that is pooled, the members' mean goes too, unless `detrend` is false.
    baseline
        Accepted so that `sweep`'s keywords can be passed on, and checked, but it changes nothing. The test
        takes its seasonal means from all steps: the errors of a baseline's means would recur in every other
        year, and pass for dependence.
    per
        "season" or "month" tests each, along that new dimension. Otherwise there is one test for the year.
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
        order = Timeline(x[dims[-1]]).order()
        x, y = (take(array, {dims[-1]: order}) for array in (x, y))
    if baseline is not None:
        plan_margins([x, y], dims, by, baseline, detrend, margins)
    plan = plan_margins([x, y], dims, by, None, detrend, margins, trend_along_steps=True)
    parts, steps = Parts.of(per, plan.steps, has_seasons=False), plan.steps

    pooled = [{dim: array.sizes[dim] for dim in dims[:-1] if dim in array.dims} for array in (x, y)]
    members = math.prod(pooled[0].values())
    member = np.repeat(np.arange(members), x.sizes[dims[-1]])
    year = parts.year(steps) if parts.separate else None
    kernel = partial(
        correlation_test.significance,
        method=plan.method,
        members=members,
        forced=bool(detrend) and members > 1 and pooled[0] == pooled[1],
        months=Folding(steps.spread(steps.timeline.month % 12), 12)
        if steps.timeline
        else Folding(0 * member, 1),
        parts=year and Folding(year.folding.part * members + member, year.folding.count * members),
    )
    outputs = parts.declarations(declarations(["spearman", "p_value", "n_effective"]))
    parameters = along(dims) | plan.record | {"per": parts.per, "fdr": fdr} | record
    result = each_cell(
        "significance", kernel, [x, y], dims, outputs, parameters, new_coords=parts.coordinates()
    )
    passing = map_whole(partial(correlation_test.discoveries, fdr=fdr), result.p_value.data, bool)
    result["significant"] = declared(SERIES["significant"], result.p_value.dims, passing)
    return result
