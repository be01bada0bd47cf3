"""The option `missing`, for the marks of missing values that a file does not declare."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from dcopula._labels.arguments import finite_numbers
from dcopula._numerics.usual_marks import is_mark, undeclared_marks

#: The numbers that mean "missing". An empty list says that there are none, and None that nobody has said.
Missing: TypeAlias = float | Sequence[float] | None


def listed_marks(missing: Missing) -> np.ndarray:
    return np.empty(0) if missing is None or not np.size(missing) else finite_numbers("missing", missing)


def without_marks(values: np.ndarray, missing: Missing, what: str) -> np.ndarray:
    """A table's values with NaN for those that are `missing`. Any other usual mark is refused."""
    marks = listed_marks(missing)
    for mark in marks:
        values = np.where(is_mark(values, mark), np.nan, values)
    if values.size and (missing is None or len(marks)):
        found = undeclared_marks(values.reshape(len(values), -1).T)
        if len(found := found[~np.isnan(found)]):
            raise ValueError(
                f"{what} holds {found[0]:g}, far from all its other values. If that marks a missing value, "
                f"say so with missing={found[0]:g} (--missing {found[0]:g}); if it is a value, with "
                "missing=[] (--missing none)."
            )
    return values
