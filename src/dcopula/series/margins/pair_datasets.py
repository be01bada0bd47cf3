"""What a Dataset of pairs carries beside u and v: its record, and the pairs of its baseline."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcopula._labels.grid_matching import take
from dcopula._labels.steps import Steps, span_record
from dcopula.series.kernels.pairs import Pairs

#: The baseline's pairs, and the dimensions of any steps of their own, have this before their names.
OF_BASELINE = "baseline_"

_RECORDED = (
    "dim",
    "by",
    "detrend",
    "margins",
    "baseline",
    "baseline_span",
    "x_steps_dropped",
    "y_steps_dropped",
)


def pairs_record(pairs: xr.Dataset, steps: Steps) -> dict[str, object]:
    """How the pairs were made, and the span of their `steps` now, after any selection."""
    return {name: pairs.attrs[name] for name in _RECORDED if name in pairs.attrs} | span_record(steps)


def with_baseline(pairs: xr.Dataset, own: xr.Dataset, dims: list[Hashable]) -> xr.Dataset:
    """`pairs` with those of a baseline that has its `own` steps."""
    own = own[list(Pairs._fields)].drop_vars([name for name in own.coords if name not in dims])
    own = own.rename(
        {
            name: f"{OF_BASELINE}{name}"
            for name in (*own.data_vars, *dims)
            if name in (*own.data_vars, *own.dims)
        }
    )
    sizes = [pairs.sizes[dims[-1]], own.sizes[f"{OF_BASELINE}{dims[-1]}"]]
    pairs.update(own)
    return pairs.assign_attrs(steps_and_baseline_steps=sizes)


def to_fit(pairs: xr.Dataset) -> xr.Dataset:
    """The pairs that a copula is fitted to: their baseline's, if they have one."""
    if f"{OF_BASELINE}u" in pairs:
        _require_selected_alike(pairs)
        own = pairs[[OF_BASELINE + name for name in Pairs._fields]]
        names = (name for name in (*own.data_vars, *own.dims) if str(name).startswith(OF_BASELINE))
        pairs = own.rename({name: str(name).removeprefix(OF_BASELINE) for name in names})
    if "in_baseline" not in pairs.coords or not pairs.in_baseline.ndim:
        return pairs
    if not len(inside := np.flatnonzero(pairs.in_baseline.values)):
        raise ValueError(
            "None of the pairs lies in their baseline, which a fit uses alone. Fit before selecting."
        )
    return take(pairs, {pairs.in_baseline.dims[0]: inside})


def _require_selected_alike(pairs: xr.Dataset) -> None:
    """A selection of steps does not reach a baseline that has steps of its own."""
    if "steps_and_baseline_steps" not in pairs.attrs:
        return
    dim = str(pairs.attrs["dim"]).split()[-1]
    (steps, baseline_steps), own = pairs.attrs["steps_and_baseline_steps"], f"{OF_BASELINE}{dim}"
    if pairs.sizes.get(dim, 0) < steps and pairs.sizes.get(own) == baseline_steps:
        raise ValueError(
            f"Steps were selected along {dim}, but fit uses the baseline's pairs, which lie along {own}. "
            f'Select along {own} too, or fit before selecting; per="season" fits each season.'
        )
