"""`dcopula sweep` and `dcopula train`, which learn from series."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli import summaries
from dcopula.cli.job import Job, job_options
from dcopula.cli.series_inputs import Inputs, by_names, flagging_options, input_options, learning_options

if TYPE_CHECKING:
    import xarray as xr


@click.command(context_settings={"show_default": True})
@input_options
@learning_options(family=None)
@flagging_options
@click.option("--probability", is_flag=True, help="Also store each step's conditional probability, p.")
@job_options
def sweep(**options: Any) -> None:
    """Fit a copula per cell, and flag where Y is improbable given X.

    X and Y are Zarr stores, NetCDF or GRIB files, quoted globs or URLs. Leave out Y if X holds both.
    """
    if len(options["paths"]) > 2 or len(options["x_var"]) > 1:
        raise click.ClickException("sweep takes one X and one Y. For several drivers, use train and apply.")
    _learn(lambda inputs, **keywords: dc.sweep(*inputs, **keywords), options)


@click.command(context_settings={"show_default": True})
@input_options
@learning_options(family="auto")
@click.option(
    "--replicates", default=0, metavar="N", help="Refits to simulated records, for intervals; 200 will do."
)
@click.option("--seed", default=0, metavar="N", help="For the replicates.")
@job_options
def train(**options: Any) -> None:
    """Learn the margins and the copula of X and Y per cell, as a model for apply, probability and compare.

    X and Y are Zarr stores, NetCDF or GRIB files, quoted globs or URLs. Leave out Y if X holds both.
    For two or three drivers, give a file for each before Y, or repeat --x-var.
    """
    _learn(lambda inputs, **keywords: dc.train(by_names(inputs), **keywords), options)


def _learn(function: Callable[..., xr.Dataset], options: dict[str, Any]) -> None:
    """`function` is a lambda, so that the library loads only once the job runs."""
    job, given = Job.taken_from(options), Inputs.taken_from(options)

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        inputs = given.open()
        return inputs, function(inputs, **given.learning_keywords(options))

    job.run(build, lambda result: "\n".join([*given.places, *summaries.of_model(result)]))
