"""Sweep a whole grid for the steps at which Y is improbable given X."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr

import dcopula as dc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("x")
parser.add_argument("y")
parser.add_argument("--x-var")
parser.add_argument("--y-var")
parser.add_argument("--min-area", type=float, default=1e5, help="of the events to list, in km²")
parser.add_argument("-o", "--output", type=Path, required=True)
options = parser.parse_args()

x, y = dc.open(options.x, options.x_var), dc.open(options.y, options.y_var)
dc.write(dc.sweep(x, y), options.output / "anomalies.zarr")
result = xr.open_zarr(options.output / "anomalies.zarr")

figure, axes = plt.subplots(2, 2, figsize=(13, 8), layout="constrained")
for variable, ax in zip(("spearman", "theta", "n_low"), axes.flat, strict=False):
    dc.plot.map(result, variable, ax=ax)
dc.plot.flagged_area(result, ax=axes[1, 1])
figure.savefig(options.output / "sweep.png", dpi=150)

events = dc.events(result, min_area=options.min_area)
events.to_csv(options.output / "events.csv", index=False)
print(f"{len(events):,} events, the largest of them:\n{events.head().to_string()}")
