"""The races of the families as objects, beside pyvinecopulib, and in `compound` and `joint_index`."""

from functools import cache, partial

import numpy as np
import pyvinecopulib as pv
import xarray as xr

import dcopula as dc
from benchmarks import inputs
from benchmarks.timing import Race
from dcopula.families import FAMILIES

#: Points, and Kendall's τ.
INPUTS = [(100_000, -0.3), (300_000, 0.85)]
METHODS = {"cdf": "cdf", "pdf": "pdf", "h": "hfunc1", "h_inverse": "hinv1"}


def close(ours, theirs):
    """All but a few: far in Gumbel's tail, pyvinecopulib's inverse does not invert its own h."""
    assert np.isclose(ours, theirs, atol=1e-5).mean() > 0.999


def same_dependence(ours, theirs):
    np.testing.assert_allclose(np.corrcoef(ours.T), np.corrcoef(theirs.T), atol=0.03)


def races(wanted):
    yield from _beside_frank(wanted)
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


def _beside_frank(wanted):
    """No peer has Kendall's function for these, so each family races our own Frank, whose K is a formula."""
    grid, rng = inputs.Grid(504, "MS", 40, 50), np.random.default_rng(0)
    given = cache(lambda: inputs.climate(grid))
    pairs = cache(lambda: dc.pseudo_observations(given().x, given().y, detrend=False, margins="ranks"))
    many = xr.DataArray(rng.integers(grid.columns, size=5000), dims="lon")
    for name in sorted(FAMILIES.keys() - {"frank"}):
        for work in ("compound", "joint_index"):
            if not wanted(*(names := (f"{work}, by family", "NumPy", name))):
                continue
            models = [dc.fit(pairs(), family=each, per=None) for each in (name, "frank")]
            if work == "compound":
                models = [each.drop_vars("lon").isel(lon=many) for each in models]
                ours, frank = (partial(dc.compound, each, u=0.9, v=0.8) for each in models)
            else:
                ours, frank = (partial(dc.joint_index, each, pairs()) for each in models)
            values = models[0].theta.size if work == "compound" else grid.values
            yield Race(*names, values, ours, {"our Frank": frank}, same_cells, 0.2)


def same_cells(ours, franks):
    """Another copula gives other numbers, which the tests hold to their integrals."""
    xr.testing.assert_equal(ours.isnull(), franks.isnull())
