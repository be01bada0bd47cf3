"""The steps of series that are pooled along several dimensions."""

import copy
from collections.abc import Hashable, Sequence
from datetime import datetime

import numpy as np
import xarray as xr

from dcopula._labels.arguments import listing
from dcopula._labels.calendars import Timeline, date_dims
from dcopula._labels.date_forms import are_whole_years, dates_beside, is_named_time, spells_dates
from dcopula._labels.numbered_dates import resemble_dates

_SEASONS = ("month", "season", "dayofyear", "day", "week")


class Steps:
    """The steps of an array's series along `dims`, flattened as the kernels see them."""

    def __init__(self, array: xr.DataArray, dims: Sequence[Hashable], in_order: bool = False) -> None:
        self.dims, self._shape = dims, [array.sizes[dim] for dim in dims]
        self._dated = date_dims(array, dims)
        self._labels = array.coords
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
        """Dates that are not found, or months beside the years, would pass for steps without seasons."""
        labels, otherwise = self._labels.to_dataset(), "or pass by=None to leave the seasons in."
        for dim in self.dims:
            if str(dim).lower() in _SEASONS and len(self.dims) > 1 and dim not in self._dated:
                raise ValueError(
                    f"Pooling along {dim} would mix the seasons. Join {listing(self.dims)} into one "
                    f'dimension of dates, as .stack(time=["year", "month"]) does, {otherwise}'
                )
            own = labels.variables.get(dim, xr.Variable(dim, []))
            if self.timeline is None and " since " in str(own.attrs.get("units")):
                raise ValueError(
                    f"{dim} holds dates that are not decoded, such as {own.values[0]!s}. Open the file with "
                    f"dc.open or xarray.decode_cf, {otherwise}"
                )
            if self.timeline is None and is_named_time(dim, own.attrs) and _are_unread_dates(own):
                raise ValueError(
                    f"{dim} seems to hold dates in a form that cannot be read, such as {own.values[0]!s}. "
                    f"Give the steps dates, as pandas.to_datetime or xarray.date_range makes, {otherwise}"
                )
            has_seasons = spells_dates("time", own) and not are_whole_years(own)
            if self.timeline is None and (has_seasons or dates_beside(labels, dim)):
                raise ValueError(
                    f'{dim} seems to have dates, but is not called time. Say so with .rename({dim}="time"), '
                    f"{otherwise}"
                )

    def require_time(self, needed_by: str) -> None:
        """Of several dimensions without dates, one must be time by its name."""
        if len(self.dims) > 1 and not self._dated and not is_named_time(self.dims[-1], {}):
            raise ValueError(
                f'{needed_by} must know which of {listing(self.dims)} is time. Rename that one to "time".'
            )

    def spread(self, per_date: np.ndarray | int) -> np.ndarray:
        """A value for each step of every pooled series. Dates run along the last dimension."""
        return np.broadcast_to(per_date, self._shape).ravel()

    def time(self) -> np.ndarray:
        """In years, or in steps without dates."""
        return self.spread(self.timeline.years if self.timeline else np.arange(self._shape[-1]))


def _are_unread_dates(labels: xr.Variable) -> bool:
    if labels.dtype.kind not in "fiu":
        return labels.size > 0 and isinstance(getattr(labels.values[0], "left", None), datetime)  # intervals
    return "yymm" in str(labels.attrs.get("units")).lower() or resemble_dates(labels.values)


def span_record(steps: Steps) -> dict[str, object]:
    """How a result records the span of its steps, if they have dates."""
    dates = steps.timeline
    return {"common_span": dates.span(np.arange(len(dates.month)))} if dates else {}
