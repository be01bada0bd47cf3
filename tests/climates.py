"""Generated climates whose hidden pairs, and so whose true flags, are known."""

from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from scipy import signal, special, stats

from dcopula.families import Frank

PLAIN = {"detrend": False, "margins": "ranks", "per": None}


def dated(values, freq="MS", calendar="standard", start="1951"):
    """Values as (time, cell)."""
    time = xr.date_range(start, periods=len(values), freq=freq, calendar=calendar)
    return xr.DataArray(values, {"time": time}, ("time", "cell"))


def remembering(rng, shape, memory):
    """Standard normal series along the first axis, with this lag-1 correlation."""
    noise = rng.standard_normal((shape[0] + 80, *shape[1:]))
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[80:]


@dataclass
class Climate:
    """Frank pairs behind what real records have. Cycles and trends are in standard deviations."""

    years: int = 45
    per_year: int = 12
    theta: float = 3.0
    theta_cycle: float = 0.0
    memory: float = 0.0
    cycle: float = 4.0
    trends: tuple = (0.0, 0.0)
    #: The power of time that the trends follow, and the seasonal amplitude of x's as a share of it.
    bend: float = 1.0
    winter_warming: float = 0.0
    #: By how much the spread grows.
    widening: float = 0.0
    #: For y as rain: the logarithm of a gamma's shape, and the share of dry steps, each with its amplitude.
    rain: tuple | None = None
    dry: tuple = (0.0, 0.0)
    drizzle: float = 0.0
    gaps: float = 0.0
    rounding: float = 0.0
    keywords: dict = field(default_factory=dict)

    def generate(self, seed=0, values=200_000):
        """x, y, and the flags of the rule "opposite" at 5% from the hidden pairs."""
        rng, steps = np.random.default_rng(seed), self.years * self.per_year
        shape = (steps, max(values // steps, 20))
        season = np.cos(2 * np.pi * (np.arange(steps) / self.per_year + 0.3))[:, None]
        progress = np.linspace(0, 1, steps)[:, None] ** self.bend
        copula = Frank(self.theta + self.theta_cycle * season)
        u, p = (special.ndtr(remembering(rng, shape, self.memory)) for _ in range(2))
        v, dry = copula.h_inverse(u, p), np.clip(self.dry[0] + self.dry[1] * season, 0, 1)

        spread, cycle = 1 + self.widening * progress, self.cycle * season
        x = (
            280
            + special.ndtri(u) * spread
            + cycle
            + self.trends[0] * progress * (1 + self.winter_warming * season)
        )
        y = 30 + special.ndtri(v) * spread + cycle + self.trends[1] * progress
        if self.rain:
            amount = stats.gamma.ppf(
                np.maximum(v - dry, 0) / (1 - dry), np.exp(self.rain[0] + self.rain[1] * season)
            )
            y = np.where(
                v < dry, self.drizzle * rng.standard_normal(shape), amount * (1 + self.trends[1] * progress)
            )
        y = np.round(y / self.rounding) * self.rounding if self.rounding else y
        x, y = (np.where(rng.random(shape) < self.gaps, np.nan, each) for each in (x, y))

        expects_high = (u > 0.5) == (copula.theta > 0)
        low = expects_high & (copula.h(u, np.maximum(v, dry)) < 0.05)
        high = ~expects_high & (p > 0.95) & (v >= dry)
        freq = {1: "YS", 12: "MS", 365: "D"}[self.per_year]
        return [dated(each, freq, "noleap") for each in (x, y, 1.0 * high - low + 0 * (x + y))]


MONSOON = {"rain": (0.9, 1.4)}
_WARMING = {"years": 86, "theta": 1.0, "theta_cycle": 3.0, "trends": (6, 0.5), "bend": 1.7, **MONSOON}
_DAILY = {"years": 30, "per_year": 365, "memory": 0.5}
#: Each with the least share of its true flags that the default sweep must find. The rest is lost to the
#: sampling error of the margins, which moves steps across the bound.
WORLDS = {
    "clean": (Climate(), 0.77),
    "negative dependence": (Climate(theta=-4), 0.77),
    "linear trends": (Climate(theta=-3, trends=(2, 1)), 0.76),
    "a curved warming of 8 sd": (Climate(150, theta=-3, trends=(8, 3), bend=3), 0.84),
    "winters warming faster": (Climate(86, trends=(5, 0), winter_warming=0.6), 0.79),
    "rounded to 0.3 sd": (Climate(rounding=0.3), 0.74),
    "yearly steps with trends": (Climate(120, 1, cycle=0, trends=(5, -3), bend=2), 0.70),
    "a growing spread": (Climate(86, widening=0.7), 0.82),
    "seasonal dependence": (Climate(theta=0.5, theta_cycle=4), 0.72),
    "monsoon rain": (Climate(theta=-3, **MONSOON), 0.77),
    "a warming monsoon": (Climate(**_WARMING), 0.73),
    "the same with gaps": (Climate(gaps=0.1, **_WARMING), 0.72),
    "a dry season": (Climate(20, theta=-3, rain=(0.5, 0), dry=(-0.3, 1.0)), 0.67),
    "daily steps": (Climate(cycle=8, **_DAILY), 0.88),
    "daily rain": (
        Climate(theta=-1, theta_cycle=3, trends=(1.5, 0), rain=(-0.3, 0), dry=(0.5, 0.2), **_DAILY),
        0.87,
    ),
    "dry days as ±1e-8": (Climate(rain=(-0.3, 0), dry=(0.6, 0), drizzle=1e-8, **_DAILY), 0.89),
    "after a baseline of 10 years": (Climate(55, keywords={"baseline": ("1951", "1960")}), 0.57),
}


def score(world, result, truth):
    """The share of the true flags found, the least and the most flags per true one, and θ's relative error.

    Flags are counted by sign in each month and each fifth of the record, wherever 200 are true.
    """
    judged = slice(120 if "baseline" in world.keywords else 0, None)
    flag, true, month = result.flag.values[judged], truth.values[judged], truth.time.dt.month.values[judged]
    groups = [month == each for each in np.unique(month)] + np.array_split(np.arange(len(month)), 5)
    counts = [((flag[g] == sign).sum(), (true[g] == sign).sum()) for g in groups for sign in (-1, 1)]
    rates = [found / wanted for found, wanted in counts if wanted >= 200]
    error = np.nan if world.theta_cycle else float(result.theta.mean()) / world.theta - 1
    return (flag == true)[np.abs(true) == 1].mean(), min(rates), max(rates), error
