"""Generated inputs, in the shapes, types and conditions that users bring."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import ndimage, special

import dcopula as dc

#: The keywords that switch every correction off, as no peer makes any.
PLAIN = {"detrend": False, "margins": "ranks", "per": None}

_UNITS = {"YS": "years", "MS": "months", "D": "days", "h": "hours"}


class Grid(NamedTuple):
    steps: int
    frequency: str
    rows: int
    columns: int
    dtype: str = "float32"
    time_last: bool = False
    condition: str = ""

    @property
    def values(self):
        return self.steps * self.rows * self.columns

    def __str__(self):
        size = f"{self.steps:,} {_UNITS[self.frequency]} × {self.rows * self.columns:,}"
        notes = ["float64"] * (self.dtype == "float64") + ["time last"] * self.time_last + [self.condition]
        return ", ".join(filter(None, [size, *notes]))


MILLION = Grid(30, "YS", 1000, 1000)
DRY = Grid(7305, "D", 10, 28, condition="dry days")
#: Further sizes, for the sweep and for ranks alone.
USUAL = [
    Grid(108, "MS", 120, 250),
    Grid(504, "MS", 64, 128),
    Grid(1980, "MS", 40, 50, "float64", time_last=True),
    Grid(10_957, "D", 16, 20),
]
GRIDS = [
    Grid(30, "YS", 160, 400),
    Grid(156, "MS", 80, 160, "float64"),
    Grid(757, "MS", 36, 72, time_last=True),
    Grid(5479, "D", 12, 30, "float64", time_last=True),
    Grid(29_220, "D", 6, 12),
    Grid(400_000, "h", 2, 3),
    *(
        Grid(900, "MS", 36, 60, condition=condition)
        for condition in ("30% missing", "land mask", "ties", "τ = −0.6", "τ = 0.97")
    ),
]
#: With the chunks that each gets.
CHUNKED = {
    Grid(1020, "MS", 72, 112, condition="chunks of maps"): {"time": 60},
    Grid(7305, "D", 24, 48, "float64", condition="chunks of series"): {"lat": 3},
}


def climate(grid, seed=0):
    """`x` and `y`, with seasonal cycles and by default Frank's θ from −8 to 8 across the cells."""
    rng, shape = np.random.default_rng(seed), (grid.rows, grid.columns)
    time = xr.date_range("1940", periods=grid.steps, freq=grid.frequency)
    theta = rng.uniform(-8, 8, shape)
    if grid.condition.startswith("τ"):
        tau = float(grid.condition.split()[-1].replace("−", "-"))
        theta = np.full(shape, dc.families.Frank.from_kendall(tau).theta)
    values = special.ndtri(dc.families.Frank(theta).sample(grid.steps, rng).swapaxes(0, 1))
    # A strong cycle in a 31-day window would hide the dependence.
    values += np.cos(2 * np.pi * time.day_of_year.values / 365)[:, None, None]
    if grid.condition == "30% missing":
        values[rng.random(values.shape) < 1 - np.sqrt(0.7)] = np.nan
    elif grid.condition == "land mask":
        values[..., ndimage.gaussian_filter(rng.normal(size=shape), 3) < 0] = np.nan
    elif grid.condition == "ties":
        values = np.round(values, 2)
    elif grid.condition == "dry days":
        values[1] = np.maximum(values[1] - 0.2, 0.0)
    elif grid.condition == "trend and skew":
        values[0] += 280 + np.linspace(0, 2, grid.steps)[:, None, None]
        values[1] = np.exp(0.6 * values[1])
    coords = {
        "time": time,
        "lat": (np.arange(grid.rows) + 0.5) * 160 / grid.rows - 80,
        "lon": np.arange(grid.columns)
        * 300
        / grid.columns,  # no seam, across which the peer of events is blind
    }
    order = (1, 2, 0) if grid.time_last else (0, 1, 2)
    dims = [list(coords)[axis] for axis in order]
    x, y = (np.ascontiguousarray(each.transpose(order), grid.dtype) for each in values)
    return xr.Dataset({"x": (dims, x), "y": (dims, y)}, coords)


class Box(NamedTuple):
    shape: tuple[int, ...]
    dtype: str = "float32"
    voids: bool = False

    def __str__(self):
        size = f"{self.shape[0]}³" if len(set(self.shape)) == 1 else " × ".join(map(str, self.shape))
        return ", ".join([size, *["float64"] * (self.dtype == "float64"), *["tied voids"] * self.voids])


LARGEST = Box((512,) * 3)
BOXES = [
    Box((100,) * 3, "float64"),
    Box((128,) * 3),
    Box((150, 210, 190), voids=True),
    Box((300,) * 3),
    LARGEST,
]


def density(box, seed=0):
    """A lognormal field, correlated over a few cells; with `voids`, a twentieth of it holds one value."""
    noise = np.random.default_rng(seed).standard_normal(box.shape, dtype=box.dtype)
    smooth = dc.fields.smooth(noise, 2, window="gaussian").values
    smooth /= smooth.std()
    return np.expm1(np.maximum(smooth, -1.645) if box.voids else smooth)
