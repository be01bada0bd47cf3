"""The families, fitted per cell and as objects, beside pyvinecopulib."""

from functools import partial

import numpy as np
import pyvinecopulib as pv
import xarray as xr

import dcopula as dc
from benchmarks.timing import Race
from dcopula.families import FAMILIES

NAMES = [name for name, family in FAMILIES.items() if family.free]
POINTS = 1_000_000


def generated_pairs(names, steps, cells):
    """Pairs from these families in turn, with τ from −0.6 to 0.6 across the cells."""
    taus = np.linspace(-0.6, 0.6, cells)
    samples = [
        FAMILIES[names[k % len(names)]].from_kendall(tau).sample(steps, k) for k, tau in enumerate(taus)
    ]
    x, y = (
        xr.DataArray(side.astype("f4"), dims=("time", "cell"))
        for side in np.stack(samples, -1).swapaxes(0, 1)
    )
    return dc.pseudo_observations(x, y)[["u", "v"]]


def selected(pairs, names):
    """pyvinecopulib's choice of family and rotation in each cell, with its default shortcuts; its AIC."""
    members = [getattr(pv.families, name.replace("independence", "indep")) for name in names]
    controls, criteria = pv.FitControlsBicop(family_set=members, selection_criterion="aic"), []
    for cell in range(pairs.sizes["cell"]):
        points, copula = (
            np.array([pairs.u.values[:, cell], pairs.v.values[:, cell]]).T,
            pv.Bicop(family=members[0]),
        )
        # With one family that has no rotations there is nothing to select, and fitting is faster.
        (copula.fit if names in (["gaussian"], ["student"], ["frank"]) else copula.select)(points, controls)
        criteria.append(copula.aic())
    return np.array(criteria)


def no_worse(ours, theirs):
    assert (ours.aic.values < theirs + 2e-6).all()
    assert np.median(theirs - ours.aic.values) < 1e-3


def races():
    for steps in (541, 16_436):
        for name in [*NAMES, "auto"]:
            slow = name in ("student", "auto")
            names = list(FAMILIES) if name == "auto" else [name]
            pairs = generated_pairs(
                NAMES if name == "auto" else names, steps, (200_000 if slow else 1_000_000) // steps
            )
            yield Race(
                f"fit {name}",
                f"{steps:,} steps",
                pairs.u.size,
                lambda pairs=pairs, name=name: dc.fit(pairs, family=name),
                {"pyvinecopulib": lambda pairs=pairs, names=names: selected(pairs, names)},
                {"student": 20, "auto": 15}.get(name, 8),
                no_worse,
            )
    for name in NAMES:
        yield from _objects(FAMILIES[name].from_kendall(0.5))


def _objects(ours):
    parameters = np.array([[ours.theta], [ours.df]])[: ours.free]
    theirs = pv.Bicop(family=getattr(pv.families, ours.name), parameters=parameters)
    points = np.asfortranarray(np.random.default_rng(0).uniform(1e-4, 1 - 1e-4, (POINTS, 2)))
    size = ("10⁶ points", POINTS)
    for method, their_name in {"cdf": "cdf", "pdf": "pdf", "h": "hfunc1", "h_inverse": "hinv1"}.items():
        if (ours.name, method) != ("student", "cdf"):  # theirs is right for whole df alone
            peer = {"pyvinecopulib": partial(getattr(theirs, their_name), points)}
            yield Race(f"{ours.name}.{method}", *size, partial(getattr(ours, method), *points.T), peer, 2)

    def same_dependence(a, b):
        np.testing.assert_allclose(np.corrcoef(a.T), np.corrcoef(b.T), atol=0.005)

    peer = {"pyvinecopulib": lambda: theirs.sample(POINTS, seeds=[1])}
    yield Race(f"{ours.name}.sample", *size, lambda: ours.sample(POINTS, 0), peer, 2, same_dependence)
