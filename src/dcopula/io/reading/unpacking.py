"""Turns stored numbers into values, by CF's attributes for packed and missing data.

xarray's decoding leaves three kinds of missing value as numbers, which would then take the highest or lowest
ranks: those outside the valid range, those never written, and float32 ones whose mark is a float64.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr

from dcopula._numerics.large_integers import require_distinct
from dcopula._numerics.usual_marks import is_mark

_MARKS = ("_FillValue", "missing_value")
VALID_RANGE = ("valid_range", "valid_min", "valid_max")
_USED = (*_MARKS, *VALID_RANGE, "_Unsigned", "scale_factor", "add_offset", "dtype")
#: The key in a variable's encoding for the number that its format gives where nothing was written.
UNWRITTEN = "unwritten"
_NETCDF_FILL = 9.969209968386869e36  # it outlives a conversion to any other format


class Unpacking:
    """Called on any block of the stored variable. `missing` has further marks, in the unpacked units."""

    def __init__(self, stored: xr.Variable, missing: Iterable[float] = ()) -> None:
        attrs, native = stored.attrs, stored.dtype.newbyteorder("=")
        #: Those that still hold for the values.
        self.attrs: dict[Hashable, Any] = {key: value for key, value in attrs.items() if key not in _USED}
        kind = {"true": "u", "false": "i"}.get(str(attrs.get("_Unsigned")).lower())
        self._stored = native
        self._meant = np.dtype(f"{kind}{native.itemsize}") if kind and native.kind in "iu" else native

        marks = [mark for key in _MARKS for mark in _numbers(attrs.get(key, []))]
        marks += [*_numbers(stored.encoding.get(UNWRITTEN, []))]
        marks += [_NETCDF_FILL] * (native.kind == "f" and native.itemsize > 2 and "_FillValue" not in attrs)
        self._marks = {self._as_stored(mark) for mark in marks if np.isfinite(mark)}

        packing = [_numbers(attrs[key])[0] for key in ("scale_factor", "add_offset") if key in attrs]
        self._scale = _numbers(attrs.get("scale_factor", 1))[0]
        self._offset = _numbers(attrs.get("add_offset", 0))[0]
        given = np.fromiter(missing, float)
        self._value_marks = list(given) if packing or native.kind == "f" else []
        if not packing:
            self._marks |= {self._as_stored(mark) if native.kind == "f" else mark for mark in given}
        elif native.kind in "iu":
            # Within the type's range, a stored -999 is a value like any other.
            span = np.iinfo(self._meant)
            self._marks |= set(given[(given <= span.min + 1) | (given >= span.max - 1)])

        ends = [_numbers(attrs.get(key, attrs.get("valid_range", []))) for key in ("valid_min", "valid_max")]
        self._stored_limits, self._value_limits = [], []
        for beyond, end in ((np.less, ends[0][:1]), (np.greater, ends[1][-1:])):
            if end.size and (end.dtype.kind == "f") == (native.kind == "f"):
                self._stored_limits.append((beyond, self._as_stored(end[0])))
            elif end.size and end.dtype.kind == "f":
                # Against CF, but as NCEP has it: a range in the unpacked units.
                self._value_limits.append((beyond, end[0]))
            # A range of integers on floats is left over from a packed original, and says nothing.

        changed = packing or self._marks or self._stored_limits or self._value_limits
        self.dtype = np.result_type(self._meant, np.float32, *packing) if changed else self._meant
        #: Whether values change other than by becoming NaN.
        self.is_packed = bool(packing) or self._meant != native

    def __call__(self, block: np.ndarray) -> np.ndarray:
        block = block.astype(self._stored, copy=False).view(self._meant)
        masks = [block == mark for mark in self._marks]
        values = block.astype(self.dtype, copy=False)
        if block.itemsize == 8 and block.dtype != self.dtype:
            require_distinct(block.reshape(1, -1))
        if self._scale != 1 or self._offset != 0:
            values = values * self.dtype.type(self._scale) + self.dtype.type(self._offset)
        masks += [is_mark(values, mark) for mark in self._value_marks]
        if self._stored.kind != "f":  # packing has rounded the marks too
            masks += [np.abs(values - mark) <= 0.5 * abs(self._scale) for mark in self._value_marks]
        masks += [beyond(block, limit) for beyond, limit in self._stored_limits]
        masks += [beyond(values, limit) for beyond, limit in self._value_limits]
        for missing in masks:
            if missing.any():
                values = np.where(missing, np.nan, values)
        return np.asarray(values)

    def _as_stored(self, number: np.number) -> Any:
        if self._stored.kind == "f":
            with np.errstate(over="ignore"):
                return self._stored.type(number)
        if self._meant == self._stored:
            return number
        span = np.iinfo(self._stored)
        fits = span.min <= int(number) <= span.max
        return number.astype(self._stored).view(self._meant) if fits else number


def _numbers(attribute: Any) -> np.ndarray:
    """Some writers give numbers as text."""
    found = np.ravel(attribute)
    if found.dtype.kind in "fiu":
        return found
    words = " ".join(found.astype(str)).replace(",", " ").split()
    return np.array([word.rstrip("fF") for word in words if any(map(str.isdigit, word))], float)
