"""`python -m benchmarks.vines [fits] [boxes]` times vines, the fits against pyvinecopulib's `Vinecop`.

`--avx2` switches AVX-512 off, and `--cpu` counts CPU time, for a machine that is busy.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import pyvinecopulib as pv
import xarray as xr
from scipy import stats

import dcopula as dc
from benchmarks import avx2
from benchmarks.timing import best_of

NAMES = [family.name for family in dc.families.AUTO]
SOURCES = ("gaussian", "student", "clayton", "gumbel", "frank", "joe")


def generated(size, steps, cells):
    """Each cell has its own vine of random families, with τ up to 0.6 for neighbours and less for others."""
    rng, found = np.random.default_rng(size), []
    for cell in range(cells):
        trees = [[_random_pair(rng, 0.6 / span) for _ in range(size - span)] for span in range(1, size)]
        vine = pv.Vinecop.from_structure(
            pv.DVineStructure(order=list(range(1, size + 1))), pair_copulas=trees
        )
        found.append(stats.norm.ppf(vine.sample(steps, seeds=[cell])))
    time = pd.date_range("1981", periods=steps, freq="MS" if steps < 2000 else "D")
    return {
        f"v{k}": xr.DataArray(own, {"time": time}, ("time", "cell"))
        for k, own in enumerate(np.transpose(found))
    }


def _random_pair(rng, strongest):
    name, tau = rng.choice(SOURCES), rng.uniform(0.05, strongest)
    own = dc.families.FAMILIES[name].from_kendall(tau)
    parameters = np.array([[float(own.theta)], [5.0]][: len(own.parameters)])
    return pv.Bicop(family=getattr(pv.BicopFamily, name), parameters=parameters)


def _theirs(values, names):
    """One vine in each cell, whose structure it chooses greedily. It learns no margins."""
    families = [getattr(pv.BicopFamily, name.replace("independence", "indep")) for name in names]
    controls = pv.FitControlsVinecop(family_set=families, selection_criterion="aic")
    return [pv.Vinecop.from_data(pv.to_pseudo_obs(cell), controls=controls) for cell in values]


def fits():
    print("| variables | steps | families | `train`, ms a cell | `Vinecop`, ms a cell | ratio |")
    print("|--:|--:|---|--:|--:|--:|")
    for size in (3, 4):
        for steps, cells, theirs in ((540, 360, 24), (11_000, 24, 3)):
            given = generated(size, steps, cells)
            values = np.stack(list(given.values())).T[:theirs]
            for names, label in ((NAMES, "seven"), ([n for n in NAMES if n != "student"], "without Student")):
                calls = [partial(dc.train, given, family=names), partial(_theirs, values, names)]
                calls[0]()
                ours, peer = best_of(calls, rounds=1 + (steps < 2000)) * 1e3 / [cells, theirs]
                print(
                    f"| {size} | {steps:,} | {label} | {ours:.2f} | {peer:.0f} | {peer / ours:.1f}× |",
                    flush=True,
                )


def boxes():
    print("\n| variables | steps | one month and year, ms a cell | all months and years |\n|--:|---|--:|--:|")
    for size in (3, 4):
        for steps, cells, label in ((540, 200, "monthly"), (3653, 100, "daily")):
            given = generated(size, steps, cells)
            model, event = dc.train(given), dict.fromkeys(given, dc.above(1.0))
            few = model.isel(cell=slice(20))
            calls = [
                partial(dc.probability, model, event, months=7, year=1985),
                partial(dc.probability, few, event),
            ]
            one, every = best_of(calls, rounds=2) * 1e3 / [cells, 20]
            print(f"| {size} | {label} | {one:.2f} | {every:.1f} |", flush=True)


if __name__ == "__main__":
    if "--avx2" in sys.argv:
        avx2.restart_without_avx512()
    for study in [each for each in (fits, boxes) if each.__name__ in sys.argv] or (fits, boxes):
        study()
