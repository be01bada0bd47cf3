"""Draws the figures in docs/images: python docs/make_figures.py [FOLDER] [--only NAME].

A tutorial's figure comes from running its page. Two others are drawn from the real data in FOLDER.
"""

import argparse
import contextlib
import doctest
import io
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import dcopula as dc

DOCS = Path(__file__).resolve().parent
REAL = WINDS, SIMULATION = "navy_winds.nc", "nbody_z0.zarr"
PLACE = {"FNOCY": 30.0, "FNOCX": 227.5}  # off California


def sweep_figure(path: Path) -> Figure:
    """The dependence of the wind's two components: everywhere, and in one cell."""
    east, north = dc.open(path, "UWND"), dc.open(path, "VWND")
    result = dc.sweep(east, north).compute()

    figure = Figure((11.5, 4.3), layout="constrained")
    world, cell = figure.subplots(1, 2, width_ratios=(2.1, 1))
    dc.plot.map(result, "spearman", ax=world)
    world.plot(PLACE["FNOCX"], PLACE["FNOCY"], "o", color="yellow", markeredgecolor="black")
    world.set_title("Monthly anomalies of eastward and northward wind, 1982 to 1992")
    dc.plot.rank_scatter(
        result.sel(PLACE), dc.pseudo_observations(east.sel(PLACE), north.sel(PLACE)), ax=cell
    )
    cell.set(xlabel="quantile of eastward wind", ylabel="quantile of northward wind")
    cell.set_title("The marked cell, 30°N 132.5°W", pad=22)
    _credit(
        figure,
        "Data: US Navy Fleet Numerical Oceanography Center, distributed by NOAA PMEL. "
        "Coastlines: Natural Earth.",
    )
    return figure


def field_figure(path: Path) -> Figure:
    """The pair copula of a simulation's density, against the Gaussian copula."""
    smooth = dc.fields.smooth(dc.open(path), 1).compute()
    pairs = dc.fields.pair_copula(smooth, [2], bins=40)

    figure = Figure((11.5, 4.0), layout="constrained")
    contours, ratio, curve = figure.subplots(1, 3)
    dc.plot.copula(pairs, ax=contours)
    dc.plot.density_ratio(pairs, ax=ratio)
    dc.plot.rank_correlation(dc.fields.rank_correlation(smooth, 12), ax=curve)
    curve.set(title="density within 1 Mpc/h, redshift 0", box_aspect=1)
    _credit(
        figure,
        "Data: a simulation of 256³ particles in 128 Mpc/h, run for dcopula with PySCo and CAMB.",
    )
    return figure


def _credit(figure: Figure, text: str) -> None:
    figure.supxlabel(text, x=0.005, ha="left", fontsize=8, color="#555555")


def concepts_figure() -> Figure:
    """One cell's margin of July, its copula with the flags, and an event with its return period."""
    heat, rain = (each.sel(lat=2.5, lon=22.5) for each in dc.examples.climate())
    result, pairs = dc.sweep(heat, rain), dc.pseudo_observations(heat, rain)
    model = dc.train(heat, rain, family="frank")
    heat, rain = (each[each.time.dt.month == 7] for each in (heat, rain))
    hot, dry = 28, 4
    event = dc.probability(model, {"x": dc.above(hot), "y": dc.below(dry)}, months=7)

    figure = Figure((11, 3.9), layout="constrained")
    margin, copula, both = figure.subplots(1, 3, subplot_kw={"box_aspect": 1})
    quantiles = np.arange(1, len(rain) + 1) / (len(rain) + 1)
    margin.plot(np.sort(rain), quantiles, ".-", color="#555555")
    margin.set(xlabel="July's rain (mm/day)", ylabel="quantile of rain, v", ylim=(0, 1))
    dc.plot.rank_scatter(result, pairs, ax=copula)
    copula.set(xlabel="quantile of temperature, u", ylabel="quantile of rain, v")
    both.plot(heat, rain, ".", color="#555555")
    right = both.get_xlim()[1]
    both.fill_between([hot, right], 0, dry, color="#d55e00", alpha=0.25, linewidth=0)
    both.text(right - 0.05, 0.2, f"every {event.return_period:.0f} years", ha="right")
    both.set(xlabel="July's temperature (°C)", ylabel="July's rain (mm/day)", xlim=(None, right), ylim=0)
    titles = "A margin", "The copula, and flags", "An event, and its return period"
    for ax, title in zip((margin, copula, both), titles, strict=True):
        ax.set_title(title, pad=24)
    return figure


def tutorial_figure(page: Path) -> Figure:
    """Run the page's examples in an empty folder, and take the `figure` that they leave."""
    names: dict = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(None):
        for example in doctest.DocTestParser().get_examples(page.read_text(encoding="utf-8")):
            exec(example.source, names)
    return names["figure"]


def figures(real: Path | None) -> dict[str, Callable[[], Figure]]:
    """What draws each image, by its name."""
    found: dict[str, Callable[[], Figure]] = {"concepts": concepts_figure}
    for page in sorted(DOCS.glob("tutorial-*.md")):
        for name in re.findall(r'savefig\("(\w+)\.png"\)', page.read_text(encoding="utf-8")):
            found[name] = partial(tutorial_figure, page)
    if real:
        found["sweep"] = partial(sweep_figure, real / WINDS)
        found["field"] = partial(field_figure, real / SIMULATION)
    return found


def save_small(figure: Figure, path: Path) -> None:
    """With a palette of 256 colours, which takes about a third of the bytes."""
    drawn = io.BytesIO()
    figure.savefig(drawn, dpi=100, bbox_inches="tight")
    Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", default=[], metavar="NAME", help="draw this image alone")
    parser.add_argument("folder", type=Path, nargs="?", help=f"holds {WINDS} and {SIMULATION}")
    parser.add_argument("-o", "--output", type=Path, default=DOCS / "images")
    arguments = parser.parse_args()
    if arguments.folder and (absent := [name for name in REAL if not (arguments.folder / name).exists()]):
        parser.error(f"{arguments.folder} has no {' and no '.join(absent)}")
    known = figures(arguments.folder)
    if unknown := [name for name in arguments.only if name not in known]:
        parser.error(
            f"No image {unknown[0]!r}. Choose from {', '.join(known)}, or give the FOLDER of real data."
        )
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.only or known:
        path = arguments.output / f"{name}.png"
        save_small(known[name](), path)
        print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
