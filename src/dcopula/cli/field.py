"""`dcopula field`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli.job import Job, job_options, opened
from dcopula.cli.options import numbers
from dcopula.cli.text import table

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = {
    "mean_separation": ".3f",
    "pairs": ",d",
    "spearman": ".4f",
    "gaussian_r": ".4f",
    "xi": ".4g",
    "max_deviation": ".4f",
}


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="FIELD")
@click.option(
    "--separations", required=True, type=numbers, metavar="R,R", help="Distances, in the coordinates' units."
)
@click.option("--var", metavar="NAME", help="The variable in FIELD, if it has several.")
@click.option("--box-size", type=float, metavar="L", help="The box's side, which sets the coordinates.")
@click.option("--smooth", type=float, metavar="R", help="Smooth first, with a window of this radius.")
@click.option("--window", type=click.Choice(["tophat", "gaussian"]), default="tophat", help="For --smooth.")
@click.option("--bins", default=50, metavar="N", help="Along each side of the copula.")
@click.option("--directions", default="48", metavar="N|all", help="Lattice directions per separation.")
@click.option("--pairs", type=int, metavar="N", help="Draw this many random pairs instead of using all.")
@click.option("--seed", default=0, metavar="N", help="For --pairs.")
@job_options
def field(
    path: str, var: str | None, box_size: float | None, smooth: float | None, window: str, **options: Any
) -> None:
    """Measure the pair copula of a periodic field.

    FIELD is a Zarr store, a NetCDF file or a URL.
    """
    job = Job.taken_from(options)
    if options["directions"].isdecimal():
        options["directions"] = int(options["directions"])

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        values = opened(path, var, "--var", box_size=box_size)
        smoothed = values if smooth is None else dc.fields.smooth(values, smooth, window=window)
        return [values], dc.fields.pair_copula(smoothed, **options)

    job.run(build, summary)


def summary(result: xr.Dataset) -> str:
    """A line for each separation."""
    frame = (
        result[list(_COLUMNS)].squeeze([d for d in result.spearman.dims if d != "separation"]).to_dataframe()
    )
    units = result.separation.attrs["units"]
    rows = [["separation" if units == "1" else f"separation ({units})", *_COLUMNS]]
    for row in frame.itertuples():
        rows.append(
            [f"{row.Index:g}", *(format(getattr(row, name), spec) for name, spec in _COLUMNS.items())]
        )
    return f"{table(rows)}\nThe commonest value holds {float(result.tied_fraction.max()):.2%} of the cells."
