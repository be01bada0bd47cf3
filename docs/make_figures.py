"""Draws the figures in docs/images from real data: python docs/make_figures.py FOLDER."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

import dcopula as dc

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds navy_winds.nc and nbody_z0.zarr")
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parent / "images")
    arguments = parser.parse_args()
    jobs = {"sweep.png": (sweep_figure, "navy_winds.nc"), "field.png": (field_figure, "nbody_z0.zarr")}
    if absent := [name for _, name in jobs.values() if not (arguments.folder / name).exists()]:
        parser.error(f"{arguments.folder} has no {' and no '.join(absent)}")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for image, (draw, name) in jobs.items():
        draw(arguments.folder / name).savefig(arguments.output / image, dpi=110, bbox_inches="tight")
        print(f"Wrote {arguments.output / image}.")


if __name__ == "__main__":
    main()
