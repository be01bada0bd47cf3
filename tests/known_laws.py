"""Generated records whose probabilities are known: from a formula, or by counting over many like cells."""

import numpy as np
from scipy import special

import dcopula as dc
from tests.climates import MONSOON, Climate, dated, remembering


def normal_pair(copula, steps, cells, freq="MS", memory=0.0, seed=0, shift=0.0):
    """x and y with standard normal margins, but for x's `shift`, and with this copula at every step."""
    rng = np.random.default_rng(seed)
    u, p = (special.ndtr(remembering(rng, (steps, cells), memory)) for _ in range(2))
    return dated(special.ndtri(u) + shift, freq), dated(special.ndtri(copula.h_inverse(u, p)), freq)


def running_sums(correlation, steps, cells, length=12, seed=0):
    """Sums over `length` steps of normal pairs, as a drought index has. Their copula is Gaussian."""
    pair = normal_pair(dc.families.Gaussian(correlation), steps + length - 1, cells, seed=seed)
    return [each.rolling(time=length).sum()[length - 1 :] for each in pair]


def both_high(copula, chance, shift=0.0):
    """The event that each of a `normal_pair` passes what it does with this `chance`, and its probability."""
    threshold = -special.ndtri(chance)
    u, v = special.ndtr(threshold - shift), 1 - chance
    return {"x": dc.above(threshold), "y": dc.above(threshold)}, float(1 - u - v + copula.cdf(u, v))


_DAILY = {"years": 30, "per_year": 365, "memory": 0.5, "cycle": 4, "rain": (-0.3, 0), "dry": (0.5, 0.2)}
#: Climates in which heat and drought go together.
HOT_AND_DRY = {
    "seasons": Climate(theta=-3, cycle=1),
    "seasons and trends": Climate(theta=-3, cycle=1, trends=(2, -1)),
    "a curved warming of 6 sd": Climate(86, theta=-3, cycle=1, trends=(6, 0), bend=2),
    "seasonal dependence": Climate(theta=-2, theta_cycle=3, cycle=1),
    "a warming monsoon": Climate(86, theta=-3, cycle=-2, trends=(3, 0.5), **MONSOON),
    "a dry season": Climate(theta=-3, rain=(0.5, 0), dry=(-0.3, 1.0)),
    "rounded to 0.5 sd": Climate(theta=-3, cycle=1, rounding=0.5),
    "yearly steps with trends": Climate(120, 1, theta=-3, cycle=0, trends=(3, -1)),
    "dry days": Climate(theta=-3, **_DAILY),
    "dry days and a trend": Climate(theta=-2, theta_cycle=2, trends=(1.5, 0), **_DAILY),
}


def hot_and_dry(x, y, months, chance=0.15):
    """The event that both pass what they do with this `chance` in these months, and its share of steps."""
    if months is not None:
        x, y = (each[each.time.dt.month.isin(months)] for each in (x, y))
    hot, dry = float(x.quantile(1 - chance)), float(y.quantile(chance, method="lower"))
    return {"x": dc.above(hot), "y": dc.below(dry)}, float(((x > hot) & (y <= dry)).mean())
