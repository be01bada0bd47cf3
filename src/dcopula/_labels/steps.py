"""The steps of series that are pooled along several dimensions."""

import copy
import re
from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import Timeline, holds_dates


class Steps:
    """The steps of an array's series along `dims`, flattened as the kernels see them."""

    def __init__(self, array: xr.DataArray, dims: Sequence[Hashable], in_order: bool = False) -> None:
        self.dims, self._shape = dims, [array.sizes[dim] for dim in dims]
        self._dated = [dim for dim in dims if holds_dates(array, dim)]
        self._last = array.coords.get(dims[-1]) if dims else None
        self.timeline = Timeline(array[self._dated[0]]) if len(self._dated) == 1 else None
        if in_order and self.timeline and not self.timeline.is_ordered():
            raise ValueError(
                f"standard_error needs the steps in order. Sort them with .sortby({dims[-1]!r})."
            )

    def at(self, dates: np.ndarray) -> "Steps":
        """Those on the dates that are marked."""
        some = copy.copy(self)
        some.timeline, some._shape = self.dates("Selecting").at(dates), [*self._shape[:-1], int(dates.sum())]
        return some

    def dates(self, needed_by: str) -> Timeline:
        if self.timeline is None:
            found = (
                f"{len(self._dated) or 'none'} among {listing(self.dims)}" if self.dims else "a single step"
            )
            raise ValueError(f"{needed_by} needs one dimension of dates, but found {found}.")
        return self.timeline

    def require_decoded(self) -> None:
        """Dates that are still text or numbers would pass for steps without seasons."""
        if self.timeline is None and self._last is not None:
            first, units = self._last.values[0], str(self._last.attrs.get("units"))
            if " since " in units or re.match(r"\d{4}[-/]\d|\d\d?[-/.]\d\d?[-/.]\d{4}", str(first)):
                raise ValueError(
                    f"{self._last.name} holds dates that are not decoded, such as {first!s}. Decode them by "
                    "pandas.to_datetime or xarray.decode_cf, or pass by=None to leave the seasons in."
                )

    def spread(self, per_date: np.ndarray | int) -> np.ndarray:
        """A value for each step of every pooled series. Dates run along the last dimension."""
        return np.broadcast_to(per_date, self._shape).ravel()

    def time(self) -> np.ndarray:
        """In years, or in steps without dates."""
        return self.spread(self.timeline.years if self.timeline else np.arange(self._shape[-1]))


def span_record(steps: Steps) -> dict[str, object]:
    """How a result records the span of its steps, if they have dates."""
    dates = steps.timeline
    return {"common_span": dates.span(np.arange(len(dates.month)))} if dates else {}
