"""`dcopula field`."""

from __future__ import annotations

from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import dcopula as dc
from dcopula.cli.field_inputs import FOR_PARTICLES, FieldInput, input_options
from dcopula.cli.field_summaries import summary
from dcopula.cli.job import Job, job_options
from dcopula.cli.options import numbers

if TYPE_CHECKING:
    import xarray as xr

#: The options that each ask for a statistic, and the others that go with it.
_STATISTICS = {
    "separations": (
        "bins",
        "directions",
        "pairs",
        "jackknife",
        "periodic",
        "other",
        "mu_bins",
        "los",
        "test",
    ),
    "triplet": ("bins", "jackknife", "test"),
    "genus": ("fractions", "jackknife", "test"),
    "one_point": ("bins", "periodic"),
    "power": ("other",),
}
#: Options that mean nothing without another, and pairs that exclude each other.
_NEEDS = dict.fromkeys(FOR_PARTICLES, "cells") | {
    "surrogates": "test",
    "counts": "test",
    "axis": "velocity_scale",
}
_EXCLUSIVE = (
    *(("redshift_space", "velocity_scale"), ("var", "cells"), ("missing", "cells")),
    *(("test", "other"), ("test", "periodic")),
)
_FRACTIONS = [NormalDist().cdf(step / 4) for step in range(-10, 11)]  # evenly spaced in ν


def _count_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="FIELD")
@click.option(
    "--separations", type=numbers, metavar="R,R", help="The pair copula at these distances, in FIELD's units."
)
@click.option("--triplet", type=numbers, metavar="A,B,C", help="Or the three-point copula, with these sides.")
@click.option("--genus", is_flag=True, help="Or the genus curve, with the other Minkowski functionals.")
@click.option("--one-point", is_flag=True, help="Or the distribution of the values.")
@click.option("--power", is_flag=True, help="Or the power spectrum.")
@click.option("--test", is_flag=True, help="Also test whether the copula is Gaussian, against surrogates.")
@click.option("--surrogates", default=99, metavar="N", help="For --test.")
@click.option(
    "--counts",
    type=click.Choice(["auto", "yes", "no"]),
    default="auto",
    help="For --test: whether FIELD counts points, and so has shot noise.",
)
@click.option("--smooth", type=float, metavar="R", help="Smooth first, with a window of this radius.")
@click.option("--window", type=click.Choice(["tophat", "gaussian"]), default="tophat", help="For --smooth.")
@click.option(
    "--bins",
    type=_count_or_word,
    metavar="N|log",
    help="Along each side of a copula, or of --one-point.  [default: 50; 10 for --triplet; 100]",
)
@click.option(
    "--directions",
    type=_count_or_word,
    default="48",
    metavar="N|all",
    help="Lattice directions per separation.",
)
@click.option("--mu-bins", type=int, metavar="N", help="Sort the pairs by their cosine to the line of sight,")
@click.option(
    "--los", metavar="DIM", help="which is along this dimension.  [default: --redshift-space, or z]"
)
@click.option("--pairs", type=int, metavar="N", help="Draw this many random pairs instead of using all.")
@click.option("--seed", default=0, metavar="N", help="For --pairs and --test.")
@click.option(
    "--fractions",
    type=numbers,
    metavar="F,F",
    help="Of the volume, for --genus.  [default: 21, to 2.5 sigma]",
)
@click.option("--jackknife", type=int, metavar="K", help="Add errors from this many sub-boxes per axis.")
@click.option("--periodic/--no-periodic", default=True, help="Without, NaN marks cells outside the domain.")
@click.option(
    "--dims",
    type=lambda text: text.split(","),
    metavar="X,Y",
    help="The spatial ones; others are looped over.",
)
@click.option(
    "--other", metavar="FIELD", help="A second field, treated alike, for the cross copula or power."
)
@input_options
@job_options
def field(path: str, **options: Any) -> None:
    """Measure the pair copula of a field, or another statistic.

    FIELD is a Zarr store, a NetCDF, HDF5 or .npy file, or a URL; a quoted glob names a suite of boxes. With
    --cells it holds particles or haloes: an HDF5 snapshot or group catalogue, whose files a quoted glob
    names, or a table, a .npy file or a store with positions.
    """
    statistic = _checked_statistic(options)
    # Only whole counts have a shot noise that the test can allow for.
    options["scheme"] = options["scheme"] or ("ngp" if options["test"] else "cic")
    job, reading = Job.taken_from(options), FieldInput.taken_from(options)

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        inputs = [reading.field(each) for each in (path, options["other"]) if each]
        return inputs, _measured(statistic, inputs, options)

    job.run(build, summary)


def _checked_statistic(options: dict[str, Any]) -> str:
    """The one that is asked for. An option that would have no effect is refused."""
    context = click.get_current_context()
    given = {name for name in options if context.get_parameter_source(name) != ParameterSource.DEFAULT}
    given -= {"periodic"} if options["periodic"] else set()
    if len(asked := [name for name in _STATISTICS if name in given]) != 1:
        choices = ", ".join(map(_option, _STATISTICS))
        raise click.UsageError(f"Choose one statistic, such as --separations 2,6. There are: {choices}.")
    others = {name for names in _STATISTICS.values() for name in names} - {*_STATISTICS[asked[0]]}
    for first, second in (*((name, asked[0]) for name in sorted(others)), *_EXCLUSIVE):
        if {first, second} <= given:
            raise click.UsageError(f"{_option(first)} does not go with {_option(second)}. Leave one out.")
    for name, needed in _NEEDS.items():
        if name in given and needed not in given:
            raise click.UsageError(f"{_option(name)} needs {_option(needed)}. Give it, or leave both out.")
    if options["test"] and options["smooth"] is not None and options["window"] != "tophat":
        raise click.UsageError("--test smooths its surrogates with a top-hat. Leave out --window.")
    return asked[0]


def _option(name: str) -> str:
    return "--no-periodic" if name == "periodic" else f"--{name.replace('_', '-')}"


def _measured(statistic: str, inputs: list[xr.DataArray], options: dict[str, Any]) -> xr.Dataset:
    def given(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in ("dims", *names) if options[name] is not None}

    def smoothed(each: xr.DataArray) -> xr.DataArray:
        radius = options["smooth"]
        return each if radius is None else dc.fields.smooth(each, radius, **given("window", "periodic"))

    # A test takes the field as it is, and smooths it together with its surrogates.
    counts = {"yes": True, "no": False, "auto": "auto"}[options["counts"]]
    test: dict[str, Any] = (
        given("surrogates", "smooth", "seed") | {"counts": counts} if options["test"] else {}
    )
    raw, other = inputs[0], smoothed(inputs[1]) if options["other"] else None
    if statistic == "triplet":
        keywords = given("bins", "jackknife") | test
        return dc.fields.triplet_copula(raw if test else smoothed(raw), options["triplet"], **keywords)
    if statistic == "genus":
        fractions, keywords = options["fractions"] or _FRACTIONS, given("jackknife") | test
        return dc.fields.minkowski(raw if test else smoothed(raw), fractions, **keywords)
    if statistic == "one_point":
        return dc.fields.one_point(smoothed(raw), **given("bins"))
    if statistic == "power":
        return dc.fields.power_spectrum(smoothed(raw), other, **given())
    keywords = given("bins", "directions", "mu_bins", "los", "pairs", "seed", "jackknife", "periodic")
    result = dc.fields.pair_copula(smoothed(raw), options["separations"], other=other, **keywords)
    if test:
        verdict = dc.fields.gaussianity(raw, options["separations"], **test).drop_vars("mean_separation")
        result.update(verdict)
        result.attrs = verdict.attrs | result.attrs
    return result
