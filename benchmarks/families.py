"""The races of the families as objects, beside pyvinecopulib."""

from functools import partial

import numpy as np
import pyvinecopulib as pv

from benchmarks.timing import Race
from dcopula.families import FAMILIES

#: Points, and Kendall's τ.
INPUTS = [(20_000, -0.3), (300_000, 0.85)]
METHODS = {"cdf": "cdf", "pdf": "pdf", "h": "hfunc1", "h_inverse": "hinv1"}


def close(ours, theirs):
    """All but a few: far in Gumbel's tail, pyvinecopulib's inverse does not invert its own h."""
    assert np.isclose(ours, theirs, atol=1e-5).mean() > 0.999


def same_dependence(ours, theirs):
    np.testing.assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.03)


def races(wanted):
    for count, tau in INPUTS:
        for family in FAMILIES.values():
            yield from _methods(family.from_kendall(tau), count, wanted) if family.parameters else ()


def _methods(ours, count, wanted):
    parameters = np.array(ours.values)[:, None]
    theirs = pv.Bicop(
        family=getattr(pv.families, ours.name), rotation=int(ours.rotation), parameters=parameters
    )
    points = np.asfortranarray(ours.sample(count, 0).clip(1e-4, 1 - 1e-4))
    calls = {
        method: (partial(getattr(ours, method), *points.T), partial(getattr(theirs, name), points), close)
        for method, name in METHODS.items()
        if (ours.name, method) != ("student", "cdf")  # theirs is right for whole df alone
    }
    calls["sample"] = (
        partial(ours.sample, count, 0),
        partial(theirs.sample, count, seeds=[1]),
        same_dependence,
    )
    for method, (our_call, their_call, agree) in calls.items():
        names = f"families.{type(ours).__name__}", "NumPy", f"`{method}` of {count:,} points"
        if wanted(*names):
            yield Race(*names, count, our_call, {"pyvinecopulib": their_call}, agree)
