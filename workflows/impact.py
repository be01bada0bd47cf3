"""Map the chance of a dry month, given that it is hot and that the tropical Pacific is warm."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import xarray as xr

import dcopula as dc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("temperature")
parser.add_argument("rain")
parser.add_argument("--months", type=int, nargs="+", default=[12, 1, 2])
parser.add_argument(
    "--box", type=float, nargs=4, default=[-5, 5, 190, 240], help="south, north, west and east of the index"
)
parser.add_argument("-o", "--output", type=Path, required=True)
options = parser.parse_args()

heat, rain = dc.open(options.temperature), dc.open(options.rain)
box = dc.open(options.temperature, sel={"lat": slice(*options.box[:2]), "lon": slice(*options.box[2:])})
# One series serves as a driver in every cell.
pacific = box.mean([dim for dim in box.dims if dim != "time"]).rename("pacific").compute()

model = options.output / "model.zarr"
dc.write(dc.train({"heat": heat, "pacific": pacific, "rain": rain}), model)

# Quantiles are those of each date, so a warming climate does not make every late month hot.
dry, high, low = {"rain": dc.below(quantile=0.2)}, dc.above(quantile=0.8), dc.below(quantile=0.2)
cases = {
    "hot": {"heat": high},
    "hot, and the index warm too": {"heat": high, "pacific": high},
    "hot, but the index cool": {"heat": high, "pacific": low},
}
chances = xr.concat(
    [dc.probability(model, dry, given, options.months).probability for given in cases.values()],
    xr.DataArray(list(cases), dims="given"),
).compute()
dc.write(chances, options.output / "impact.zarr")

figure, axes = plt.subplots(1, len(cases), figsize=(18, 3.6), layout="constrained")
for ax, case in zip(axes, cases, strict=True):
    dc.plot.map(chances.sel(given=case), ax=ax, vmin=0, vmax=1).set_title(f"Driest fifth, given {case}")
    print(f"Given {case}: {float(chances.sel(given=case).median()):.1%} in the median cell")
figure.savefig(options.output / "impact.png", dpi=150)
