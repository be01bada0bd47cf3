"""Says in words what a test against surrogates found, for the command line and the report alike."""

import numpy as np
import xarray as xr

_LEVEL = 0.05


def verdict_in_words(result: xr.Dataset) -> str:
    """Of one field. The test is that of all the result's rows together."""
    names = ("p_overall", "sigma_overall") if "p_overall" in result else ("p_value", "sigma")
    p, sigma = (float(result[name]) for name in names)
    if np.isnan(p):
        return "There is no verdict: the field has too few different values."
    hypothesis = "A Poisson sample of a Gaussian copula" if result["counts"] else "A Gaussian copula"
    return (
        f"{hypothesis} is {'rejected' if p < _LEVEL else 'not rejected'} at the {_LEVEL:.0%} level: "
        f"p = {p:.2g}, or {sigma:.1f} sigma, from {result.attrs['surrogates']:,} surrogates."
    )
