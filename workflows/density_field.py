"""Measure a density field's pair copula as Scherrer et al. (2010) did, test it, and see what bias does."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import dcopula as dc

SEPARATIONS = [2, 6]  # Mpc/h
PAPER = {"spearman": [0.474, 0.139], "xi": [6.63, 0.873]}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("field", help="a periodic density contrast, with lengths in Mpc/h")
parser.add_argument("--var")
parser.add_argument("--box-size", type=float)
parser.add_argument("--surrogates", type=int, default=99)
parser.add_argument("-o", "--output", type=Path, required=True)
options = parser.parse_args()

raw = dc.open(options.field, options.var, box_size=options.box_size)
dc.write(dc.fields.smooth(raw, 1).rename("delta"), options.output / "smoothed.zarr")
matter = dc.open(options.output / "smoothed.zarr")

dc.write(dc.fields.pair_copula(matter, SEPARATIONS, jackknife=4), options.output / "copula.zarr")
result = xr.open_zarr(options.output / "copula.zarr").load()
table = result[["spearman", "spearman_se", "xi", "max_deviation"]].to_dataframe()
print(table.assign(paper_spearman=PAPER["spearman"], paper_xi=PAPER["xi"]).round(4).to_string())

# The test smooths the raw field itself, as it does each surrogate, so that shot noise is allowed for.
verdict = dc.fields.gaussianity(raw, SEPARATIONS, options.surrogates, smooth=1).compute()
sample = "a Poisson sample of " if verdict.counts else ""
print(f"\nCould it be {sample}a field with a Gaussian copula? p = {verdict.p_overall:.2g}")
print(verdict[["p_value", "sigma"]].reset_coords(drop=True).to_dataframe().to_string())

figure, axes = plt.subplots(2, 2, figsize=(11, 10), layout="constrained")
for separation, (left, right) in zip(SEPARATIONS, axes, strict=True):
    dc.plot.copula(result, separation, ax=left)
    dc.plot.density_ratio(result, separation, ax=right)
figure.savefig(options.output / "copula.png", dpi=150)

sides = [size * abs(float(matter[dim][1] - matter[dim][0])) for dim, size in matter.sizes.items()]
white = dc.fields.generate(matter.shape, sides, np.ones_like, margin="lognormal", seed=1)
scatter = dc.gaussianize(matter.copy(data=white.data), ...)
tracers = {
    "none": matter,
    "monotone": (1 + matter.astype(float)) ** 1.5,
    "stochastic": (1 + matter) * np.exp(0.5 * scatter),
    "nonlocal": (1 + matter) * (1 + dc.fields.smooth(matter, 4)),
}
rows = {
    bias: dc.fields.pair_copula(tracer, SEPARATIONS)[["spearman", "max_deviation"]].to_dataframe()
    for bias, tracer in tracers.items()
}
print(
    f"\nOnly a bias that reorders the cells changes the copula:\n{pd.concat(rows, names=['bias']).round(4)}"
)
