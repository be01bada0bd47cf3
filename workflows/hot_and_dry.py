"""Map how often heat and drought come together, and find when they did."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr

import dcopula as dc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("temperature")
parser.add_argument("rain")
parser.add_argument("--temperature-var")
parser.add_argument("--rain-var")
parser.add_argument("-o", "--output", type=Path, required=True)
options = parser.parse_args()

heat = dc.open(options.temperature, options.temperature_var)
rain = dc.open(options.rain, options.rain_var)

# Joint extremes rest on the tails, so each cell chooses its family.
pairs = dc.pseudo_observations(heat, rain)
model = dc.fit(pairs, family="auto", criterion="bic")
result = dc.compound(model, u=0.9, v=0.1, corner="high-low")
result["family"] = model.family
result["index"] = dc.joint_index(model, pairs, corner="high-low")
result["significant"] = dc.significance(heat, rain).significant
dc.write(result, options.output / "hot_and_dry.zarr")
result = xr.open_zarr(options.output / "hot_and_dry.zarr")

figure, axes = plt.subplots(1, 2, figsize=(14, 4.5), layout="constrained")
dc.plot.map(result, "family", ax=axes[0])
dc.plot.map(result.lmf.where(result.significant), ax=axes[1])
figure.savefig(options.output / "hot_and_dry.png", dpi=150)

print(f"The hottest and driest tenths meet {float(result.lmf.mean()):.1f} times as often as by chance.")
worst = result["index"].mean(result.lmf.dims).to_series().nlargest(5)
print(f"The steps with the highest mean index:\n{worst.round(2).to_string()}")
