"""Checks the arguments of a test against surrogates, and labels its result."""

import logging
import math
from collections.abc import Mapping
from functools import partial

import xarray as xr

from dcopula._labels.arguments import whole_number
from dcopula._labels.declaration import Declaration
from dcopula._labels.lattice import Lattice
from dcopula.fields.kernels.hotelling import Statistic
from dcopula.fields.smoothing.kernels.windows import window_factors
from dcopula.fields.smoothing.smooth import checked_radius, smooth
from dcopula.fields.snapshots import summarized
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
                f"{statistic.tested} statistics vary together. Draw more, or test less at once."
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
    """What "auto" means, given how the field was made.

    Shot noise can be allowed for only in whole counts. Spread over cells, it would pass for a verdict.
    """
    attrs, is_smoothed = field.attrs, "smoothing_radius" in field.attrs
    if "particles" not in attrs or _is_whole_simulation(int(attrs["particles"]), lattice):
        if is_smoothed:
            logging.getLogger("dcopula").warning(
                "The field was smoothed beforehand, so any shot noise counts against a Gaussian copula. "
                "For counts, give the raw field and the radius as smooth=. For others, say counts=False."
            )
        return "auto"
    if is_smoothed or attrs.get("scheme", "ngp") != "ngp":
        how = "smoothed" if is_smoothed else f'deposited with scheme="{attrs["scheme"]}"'
        raise ValueError(
            f"The field's {attrs['particles']:,} points were {how}, so their shot noise would pass for a "
            'non-Gaussian copula. Deposit them with scheme="ngp" (--scheme ngp), and smooth by smooth=. Or '
            "say counts=False, to test the values as they are."
        )
    return True if "weighted_by" in attrs else "auto"  # equal weights still give counts; others are an error


def _is_whole_simulation(particles: int, lattice: Lattice) -> bool:
    """Particles that start on a lattice at least as fine as the field's are no random sample."""
    ndim, cells = len(lattice.shape), math.prod(lattice.shape)
    in_all_and_per_cell = (particles, particles / cells)
    return particles >= cells and any(round(n ** (1 / ndim)) ** ndim == n for n in in_all_and_per_cell)
