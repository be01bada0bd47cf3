"""`python -m benchmarks.calibration` prints how the default and the plain sweep do in generated climates."""

import numpy as np

import dcopula as dc
from tests.climates import PLAIN, WORLDS, score

print("| climate | true flags found | flags per true one | error of θ | found by the plain method |")
print("|---|--:|--:|--:|--:|")
for name, (world, _) in WORLDS.items():
    x, y, truth = world.generate(seed=1, values=1_000_000)
    found, least, most, error = score(world, dc.sweep(x, y, **world.keywords), truth)
    plain = score(world, dc.sweep(x, y, **world.keywords, **PLAIN), truth)[0]
    theta = "" if np.isnan(error) else f"{error:+.1%}".replace("-", "−")
    print(f"| {name} | {found:.0%} | {least:.2f} to {most:.2f} | {theta} | {plain:.0%} |")
