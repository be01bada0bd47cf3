"""Tests each cell's copula family against its pairs."""

from functools import partial

import xarray as xr

from dcopula._labels.arguments import variables, whole_number
from dcopula._labels.declaration import Declaration
from dcopula.series.cellwise import each_cell, parts_of
from dcopula.series.dependence.kernels.selection import Fitting
from dcopula.series.dependence.keywords import require_in_order
from dcopula.series.dependence.year_parts import Parts
from dcopula.series.goodness.kernels import goodness_batches
from dcopula.series.margins.pair_datasets import pairs_record, to_fit
from dcopula.series.model.checking import ModelLike, checked_model
from dcopula.series.series_variables import declarations

_P_VALUE = Declaration("p-value of the distance from the empirical copula, allowing for serial correlation")


def goodness_test(model: ModelLike, pairs: xr.Dataset, replicates: int = 99, seed: int = 0) -> xr.Dataset:
    """Test whether each cell's copula family fits its pairs, allowing for their memory and their ties.

    The family is fitted to the pairs, and to records that are simulated from that fit. The p-value is the
    share of those that lie as far from their own fits as the pairs do.

    Parameters
    ----------
    model
        As `train`, `fit` or `sweep` gives it, or the path that it was written to. It names each cell's
        family, and says whether the dependence follows the season.
    pairs
        As from `pseudo_observations`, with the keywords that the model had; or any Dataset with `u` and `v`.
    replicates
        The most records to simulate, so the least p-value is 1 / (replicates + 1). A cell stops early once
        its p-value is sure to be over 0.05. With fewer than 19, no family can be rejected at that level.
    seed
        The same seed gives a cell the same p-value, whatever the chunks and the other cells.

    Returns
    -------
    xarray.Dataset
        `p_value`, which is small where the family does not fit; the distance `cramer_von_mises`; and
        `status`. A model with a copula per season or month gets them for each.

    Examples
    --------
    >>> pairs = dc.pseudo_observations(x, y)  # of Frank's copula
    >>> for family in ("frank", "clayton"):
    ...     rejected = dc.goodness_test(dc.fit(pairs, family=family), pairs).p_value <= 0.05
    ...     print(family, bool(rejected.mean() > 0.5))
    frank False
    clayton True
    """
    replicates, seed = whole_number("replicates", replicates, 1), whole_number("seed", seed, 0)
    inputs = parts_of(to_fit(variables("pairs", pairs, ["u", "v"], "pseudo_observations")))
    along = str(pairs.attrs.get("dim", "")).split()
    checked = checked_model(model, inputs, "pairs", along=along, with_status=True)
    attrs, parts, steps = checked.attrs, checked.parts, checked.steps
    if not checked.dims:
        raise ValueError("pairs has no dimension that the model lacks, so there are no steps to test.")
    if "by" in attrs and pairs.attrs.get("by", attrs["by"]) != attrs["by"]:
        raise ValueError(
            f"pairs has the seasons by={pairs.attrs['by']!r}, but the model has by={attrs['by']!r}. "
            "Make the pairs with the keywords that the model had."
        )
    require_in_order(steps, "goodness_test")

    fitting = Fitting(
        checked.families,
        attrs.get("method", "mle"),
        attrs.get("criterion", "aic"),
        attrs.get("min_samples", 20),
    )
    seasonal = steps.timeline is not None and pairs.attrs.get("by", "none") != "none"
    months = Parts.of(None, steps).year(steps) if seasonal else None
    kernel = partial(
        goodness_batches.goodness_test,
        fitting=fitting,
        year=parts.year(steps, every_part=True),
        months=months.folding if months else None,
        replicates=replicates,
        seed=seed,
    )
    outputs = parts.declarations({"p_value": _P_VALUE} | declarations(["cramer_von_mises", "status"]))
    record = checked.record | pairs_record(pairs, steps) | {"replicates": replicates, "seed": seed}
    return each_cell(
        "goodness",
        kernel,
        inputs,
        checked.dims,
        outputs,
        record,
        new_coords=parts.coordinates() if parts.separate else None,
        tables=checked.tables,
    )
