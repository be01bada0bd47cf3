"""Checks the arguments of a test against surrogates, and labels its result."""

from collections.abc import Mapping
from functools import partial

import xarray as xr

from dcopula._labels.arguments import between, whole_number
from dcopula._labels.declaration import Declaration
from dcopula._labels.lattice import Lattice
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.smoothing.kernels.windows import window_factors
from dcopula.fields.snapshots import summarized
from dcopula.fields.surrogates.surrogate_graph import Drawing, against_surrogates

_MOST_SURROGATES = 10**5


def tested(
    field: xr.DataArray,
    lattice: Lattice,
    statistic: Statistic,
    declarations: Mapping[str, Declaration],
    sizes: Mapping[str, int],
    *,
    surrogates: int,
    counts: bool | str,
    smooth: float | None,
    seed: int,
) -> xr.Dataset:
    """The `declarations` that the statistic's judge gives, for each snapshot of the field."""
    if whole_number("surrogates", surrogates, 1, _MOST_SURROGATES) < statistic.fewest_surrogates:
        raise ValueError(
            f"surrogates must be at least {statistic.fewest_surrogates}, not {surrogates}, to tell how "
            f"{statistic.tested} statistics vary together. Draw more, or test less at once."
        )
    if not (isinstance(counts, bool) or (isinstance(counts, str) and counts == "auto")):
        raise ValueError(f'counts must be "auto", True or False, not {counts!r}.')
    _require_known_noise(field, lattice, counts)
    seed, window = whole_number("seed", seed, 0), None
    parameters: dict[str, object] = {"surrogates": int(surrogates), "counts_asked": str(counts), "seed": seed}
    if smooth is not None:
        lattice.require_within_half("smooth", between("smooth", smooth, 0))
        window = window_factors("tophat", smooth, lattice.spacing)
        parameters["smooth"] = float(smooth)
    draws = Drawing(int(surrogates), counts, window, seed, lattice.spacing)
    build = partial(against_surrogates, statistic=statistic, draws=draws)
    return summarized(build, [field], lattice.dims, declarations, sizes, parameters)


def _require_known_noise(field: xr.DataArray, lattice: Lattice, counts: bool | str) -> None:
    pass
