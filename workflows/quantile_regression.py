"""Recover the copula and the conditional quantiles of a generated sample."""

import argparse
from pathlib import Path

from scipy import stats

import dcopula as dc

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-o", "--output", type=Path, required=True)
options = parser.parse_args()

margins = stats.expon(scale=5), stats.norm(100, 4)
u, v = dc.families.Clayton(6, rotation=180).sample(500, seed=0).T
x, y = margins[0].ppf(u), margins[1].ppf(v)

candidates = ["gaussian", "clayton", "frank"]
curves = dc.quantile_regression(x, y, margins=margins, family=candidates, standard_error=True)
names = {family.code: name for name, family in dc.families.FAMILIES.items()}
print(f"Chose {names[int(curves.family)]}, rotated by {int(curves.rotation)} degrees")
print(f"theta: {curves.theta:.2f} +- {curves.theta_se:.2f}; planted: 6")
print(f"Between the outer curves: {float(((curves[:, 0] < y) & (y < curves[:, -1])).mean()):.1%}")

options.output.mkdir(parents=True, exist_ok=True)
dc.plot.quantile_regression(x, y, curves).figure.savefig(options.output / "regression.png", dpi=150)
