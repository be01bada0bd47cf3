"""Which values are flags."""

import numpy as np

#: A missing flag, as it is stored in int8.
STORED_MISSING = -128


def require_flags(values: np.ndarray) -> None:
    """Refuse anything but −1, 0, 1 and missing values. It is slow, so kernels call it only when in doubt."""
    strays = values[np.isfinite(values) & ~np.isin(values, (-1, 0, 1, STORED_MISSING))]
    if strays.size:
        raise ValueError(
            f"result must hold flags, which are -1, 0, 1 or missing, but it holds {strays[0]}. "
            "Pass what sweep or flag_anomalies gives, a comparison such as x > 2, or to events a threshold."
        )


def flagged_places(flat: np.ndarray) -> np.ndarray:
    """Where the flags are −1 or 1."""
    # In int8 the absolute value of −128 is negative, so missing flags drop out as NaN does.
    places = np.flatnonzero(np.abs(flat) > 0 if flat.dtype == np.int8 else (flat < 0) | (flat > 0))
    flagged = np.abs(flat[places]) == 1
    if flagged.all():
        return places
    require_flags(flat[places[~flagged]])
    return places[flagged]
