"""Checks the arguments of a test against surrogates, and labels its result."""

import logging
import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import xarray as xr

from dcopula._labels.arguments import whole_number
from dcopula._labels.declaration import Declaration
from dcopula._labels.lattice import Lattice, origins
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.smoothing.kernels.windows import window_factors
from dcopula.fields.smoothing.smooth import checked_radius, smooth
from dcopula.fields.snapshots import summarized
from dcopula.fields.surrogates.null_fitting import EXPECTED, REMEDY
from dcopula.fields.surrogates.surrogate_graph import Drawing, against_surrogates

_MOST_SURROGATES = 10**5


class Surrogates:
    """Those of a field, with the arguments `counts`, `smooth` and `seed` of `gaussianity`."""

    def __init__(
        self, field: xr.DataArray, lattice: Lattice, counts: bool | str, radius: float | None, seed: int
    ) -> None:
        if not (isinstance(counts, bool) or (isinstance(counts, str) and counts == "auto")):
            raise ValueError(f'counts must be "auto", True or False, not {counts!r}.')
        self._field, self._lattice, self._counts, self._seed = (
            field,
            lattice,
            counts,
            whole_number("seed", seed, 0),
        )
        self._radius = None if radius is None else checked_radius("smooth", radius, lattice)

    def smoothed(self) -> xr.DataArray:
        """The field whose statistics are tested."""
        if self._radius is None:
            return self._field
        return smooth(self._field, self._radius, dims=self._lattice.dims)

    def verdict(
        self,
        surrogates: int | None,
        statistic: Statistic,
        declarations: Mapping[str, Declaration],
        sizes: Mapping[str, int],
    ) -> xr.Dataset:
        """What the statistic's judge finds with so many `surrogates`; nothing with None."""
        if surrogates is None:
            return xr.Dataset()
        surrogates = whole_number("surrogates", surrogates, 1, _MOST_SURROGATES)
        if surrogates < statistic.fewest_surrogates:
            raise ValueError(
                f"surrogates must be at least {statistic.fewest_surrogates}, not {surrogates}, to tell how "
                f"{statistic.tested} statistics vary together. Draw more (--surrogates), or test less."
            )
        counts = _counts_by_origin(self._field, self._lattice) if self._counts == "auto" else self._counts
        parameters: dict[str, object] = {
            "surrogates": surrogates,
            "counts": str(self._counts),
            "seed": self._seed,
        }
        window = None
        if self._radius is not None:
            window = window_factors("tophat", self._radius, self._lattice.spacing)
            parameters |= {
                "smooth": self._radius,
                "smoothing_radius": self._radius,
                "smoothing_window": "tophat",
            }
        draws = Drawing(surrogates, counts, window, self._seed, self._lattice.spacing)
        build = partial(against_surrogates, statistic=statistic, draws=draws)
        return summarized(build, [self._field], self._lattice.dims, declarations, sizes, parameters)


def _counts_by_origin(field: xr.DataArray, lattice: Lattice) -> bool | str:
    """What "auto" means, given how the field or the boxes of a suite were made."""
    boxes = origins(field)
    counts, *others = {_counts_of_box(origin, lattice) for origin in boxes}
    if others:
        raise ValueError(
            "The boxes were made in different ways, so that only some have shot noise. Test them apart, or "
            "choose one hypothesis for all with counts=True or counts=False (--counts yes or no)."
        )
    if counts == "auto" and any("smoothing_radius" in origin for origin in boxes):
        logging.getLogger("dcopula").warning(
            "The field was smoothed beforehand, so any shot noise counts against a Gaussian copula. "
            "For counts, give the raw field and the radius as smooth= (--smooth). For others, say "
            "counts=False (--counts no)."
        )
    return counts


def _counts_of_box(origin: Mapping[str, Any], lattice: Lattice) -> bool | str:
    """Shot noise can be allowed for only in whole counts. Spread over cells, it would pass for a verdict."""
    if "mock" in origin:
        return False
    if "particles" not in origin or _is_whole_simulation(origin, lattice):
        return "auto"
    if (is_smoothed := "smoothing_radius" in origin) or origin.get("scheme", "ngp") != "ngp":
        how = "smoothed" if is_smoothed else f'deposited with scheme="{origin["scheme"]}"'
        raise ValueError(
            f"The field's {int(origin['particles']):,} points were {how}, so their shot noise would pass for "
            f"a non-Gaussian copula. {REMEDY}"
        )
    return True if "weighted_by" in origin else EXPECTED  # equal weights still give counts


def _is_whole_simulation(origin: Mapping[str, Any], lattice: Lattice) -> bool:
    """A snapshot's particles that start on a lattice at least as fine as the field's are no random sample."""
    particles, ndim, cells = int(origin["particles"]), len(lattice.shape), math.prod(lattice.shape)
    is_cube = any(round(n ** (1 / ndim)) ** ndim == n for n in (particles, particles / cells))
    return str(origin.get("kind")).startswith("PartType") and particles >= cells and is_cube
