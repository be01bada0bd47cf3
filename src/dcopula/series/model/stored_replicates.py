"""Replicates as the variables of a model: their declarations, and finding them in one again."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from dcopula._labels.arguments import whole_number
from dcopula._labels.declaration import Declaration
from dcopula.families import Family
from dcopula.series.dependence.kernels.joint_law import dependence_variables
from dcopula.series.margins.kernels.margin import OF_THRESHOLDS, PREFIX
from dcopula.series.margins.kernels.quantile_table import KNOTS
from dcopula.series.model.kernels.resampling import REPLICATE, THINNING

# What a replicate shares with its model, whose gaps and rounding it has.
_SHARED = {PREFIX + name for name in ("size", "noise", "bottom", *OF_THRESHOLDS)}
# A mean may be far larger than the spread around it, so it needs its digits.
_IN_FULL = {PREFIX + "mean", PREFIX + "parameters"}
_NODES = np.linspace(-1.0, 1.0, KNOTS)[::THINNING]


def checked_count(replicates: int) -> int:
    if whole_number("replicates", replicates, 0) == 1:
        raise ValueError("replicates must be 0, or at least 2 to show a spread, not 1. 200 will do.")
    return int(replicates)


def declarations(
    of_model: Mapping[str, Declaration], families: Sequence[type[Family]]
) -> dict[str, Declaration]:
    """Those of the replicates of a model with these variables."""
    return {
        REPLICATE + name: replace(
            own,
            long_name=f"{own.long_name}, in each replicate",
            dtype=_coarse_type(name, own.dtype),
            dims=_dims(own.dims),
        )
        for name, own in of_model.items()
        if name in dependence_variables(families) or (name.startswith(PREFIX) and name not in _SHARED)
    }


def coordinates(count: int) -> dict[str, xr.Variable]:
    return {
        "replicate": xr.Variable("replicate", np.arange(count), {"long_name": "refit to a simulated record"}),
        "coarse_node": xr.Variable(
            "coarse_node", _NODES, {"long_name": "normal score as a share of the largest"}
        ),
    }


def own_dims(
    model: xr.Dataset, of_model: Mapping[str, list[Hashable]], name: str
) -> dict[str, list[Hashable]]:
    """The replicates' variables with their own dimensions, given those `of_model`. Errors call it `name`."""
    if model.sizes.get("replicate", 0) < 2:
        raise ValueError(
            f"interval needs replicates, and {name} has none. Train it with replicates=200, "
            "or --replicates 200."
        )
    needed = [key for key in of_model if key not in {*_SHARED, "kendall", "n", "status"}]
    if lost := [REPLICATE + key for key in needed if REPLICATE + key not in model]:
        raise ValueError(f"The replicates of {name} are not whole: they need {lost[0]}.")
    if model.sizes.get("coarse_node") != len(_NODES):
        raise ValueError(
            f"The replicates of {name} are not whole: nothing may be selected along coarse_node."
        )
    return {REPLICATE + key: list(_dims(of_model[key])) for key in needed}


def _coarse_type(name: str, dtype: str) -> str:
    return "float32" if dtype == "float64" and name.startswith(PREFIX) and name not in _IN_FULL else dtype


def _dims(of_model: Sequence[Hashable]) -> tuple[str, ...]:
    return ("replicate", *("coarse_node" if dim == "node" else str(dim) for dim in of_model))
