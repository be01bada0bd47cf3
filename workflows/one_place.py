"""Find the months in which one place was improbably dry or moist for its temperature."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt

import dcopula as dc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("air", nargs="?", default="air.mon.mean.nc")
parser.add_argument("water", nargs="?", default="pr_wtr.eatm.mon.mean.nc")
parser.add_argument("--lat", type=float, default=25.7617, help="by default Miami's")
parser.add_argument("--lon", type=float, default=279.8082, help="in the files' convention")
parser.add_argument("--level", type=float, default=1000, help="if the temperature has levels")
parser.add_argument("-o", "--output", type=Path, required=True)
options = parser.parse_args()

air, water = (
    dc.open(path, name).sel(lat=options.lat, lon=options.lon, method="nearest")
    for path, name in ((options.air, "air"), (options.water, "pr_wtr"))
)
air = air.sel(level=options.level) if "level" in air.dims else air
air, water = dc.align(air.load(), water.load())

# The plain method: no correction for trends, skew or seasonal dependence.
pairs = dc.pseudo_observations(air, water, by="month", detrend=False, margins="ranks")
model = dc.fit(pairs, family="frank", method="itau", per=None)
print(f"At {float(air.lat):g} N, {float(air.lon):g} E: tau {model.kendall:.3f}, theta {model.theta:.3f}")

figure, axes = plt.subplots(2, 2, figsize=(13, 9), width_ratios=(1, 1.6), layout="constrained")
for rule, (square, strip) in zip(("quadrant", "band"), axes, strict=True):
    flag = dc.flag_anomalies(model, pairs, rule=rule)
    print(f"Rule {rule}: {int((flag == -1).sum())} months low, {int((flag == 1).sum())} high")
    dc.plot.rank_scatter(model, pairs, rule=rule, ax=square)
    dc.plot.anomalies(air, water, flag=flag, by="month", ax=strip)
options.output.mkdir(parents=True, exist_ok=True)
figure.savefig(options.output / "one_place.png", dpi=150)
