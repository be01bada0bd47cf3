"""`dcopula field`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli.job import Job, job_options, opened
from dcopula.cli.options import anonymous_option, missing_option, numbers
from dcopula.cli.text import table

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = {
    "mean_separation": ".3f",
    "pairs": ",d",
    "spearman": ".4f",
    "spearman_se": ".4f",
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
@click.option("--jackknife", type=int, metavar="K", help="Add errors from this many sub-boxes per axis.")
@click.option("--periodic/--no-periodic", default=True, help="Without, NaN marks cells outside the domain.")
@click.option(
    "--dims",
    type=lambda text: text.split(","),
    metavar="X,Y",
    help="The spatial ones; others are looped over.",
)
@click.option("--other", metavar="FIELD", help="A second field, treated alike, for the cross copula.")
@click.option(
    "--cells", type=int, metavar="N", help="FIELD holds particles: deposit them on N cells per axis."
)
@click.option("--scheme", type=click.Choice(["ngp", "cic", "tsc"]), default="cic", help="For --cells.")
@click.option("--kind", default=1, metavar="N", help="For --cells: the snapshot's PartType.")
@click.option(
    "--velocity-scale", type=float, metavar="F", help="For --cells: shift by F times the velocities,"
)
@click.option("--axis", type=click.Choice(["x", "y", "z"]), default="z", help="along this axis.")
@missing_option
@anonymous_option
@job_options
def field(path: str, other: str | None, smooth: float | None, window: str, **options: Any) -> None:
    """Measure the pair copula of a field.

    FIELD is a Zarr store, a NetCDF, HDF5 or .npy file, or a URL. With --cells it holds particles: a store
    with positions, or a Gadget-style HDF5 snapshot, whose files a quoted glob names.
    """
    job = Job.taken_from(options)
    reading = {
        name: options.pop(name)
        for name in (
            "var",
            "box_size",
            "cells",
            "scheme",
            "kind",
            "velocity_scale",
            "axis",
            "missing",
            "anonymous",
        )
    }
    if options["directions"].isdecimal():
        options["directions"] = int(options["directions"])

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        inputs = fields = [_field(each, **reading) for each in (path, other) if each]
        if smooth is not None:
            fields = [
                dc.fields.smooth(
                    each, smooth, window=window, periodic=options["periodic"], dims=options["dims"]
                )
                for each in inputs
            ]
        return inputs, dc.fields.pair_copula(fields[0], other=fields[1] if other else None, **options)

    job.run(build, summary)


def _field(
    path: str,
    var: str | None,
    box_size: float | None,
    cells: int | None,
    scheme: str,
    kind: int,
    velocity_scale: float | None,
    axis: str,
    missing: list[float] | None,
    anonymous: bool,
) -> xr.DataArray:
    if cells is None:
        if velocity_scale is not None:
            raise ValueError("--velocity-scale shifts particles, so it needs --cells.")
        values = opened(path, var, "--var", box_size=box_size, missing=missing, anonymous=anonymous)
        if values.ndim == 2 and values.shape[1] <= 3 < values.shape[0]:
            raise ValueError(
                f"{values.name} looks like particles' positions. Give the grid for them with --cells."
            )
        return values
    particles = dc.open_particles(path, kind=kind, anonymous=anonymous)
    box = particles.attrs.get("box_size") if box_size is None else box_size
    if box is None:
        raise ValueError("The particles do not say how large their box is. Give it with --box-size.")
    if velocity_scale is not None and "velocities" not in particles:
        raise ValueError("--velocity-scale needs velocities, and the particles have none.")
    shifts = None if velocity_scale is None else particles.velocities * velocity_scale
    return dc.fields.deposit(
        particles.positions,
        cells,
        box,
        scheme=scheme,
        weights=particles.get("weights"),
        velocities=shifts,
        axis=axis,
    )


def summary(result: xr.Dataset) -> str:
    """A line for each separation."""
    columns = {name: spec for name, spec in _COLUMNS.items() if name in result}
    frame, units = result[list(columns)].to_dataframe(result.spearman.dims), result.separation.attrs["units"]
    heading = ", ".join(map(str, frame.index.names)) + f" ({units})" * (units != "1")
    rows = [[heading, *columns]]
    for row in frame.itertuples():
        labels = row.Index if isinstance(row.Index, tuple) else [row.Index]
        place = ", ".join(f"{label:g}" if isinstance(label, float) else str(label) for label in labels)
        rows.append([place, *(format(getattr(row, name), spec) for name, spec in columns.items())])
    return f"{table(rows)}\nThe commonest value holds {float(result.tied_fraction.max()):.2%} of the cells."
