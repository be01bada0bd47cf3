"""`dcopula sweep` and `dcopula train`, which learn from two series."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli import summaries
from dcopula.cli.job import Job, job_options
from dcopula.cli.pair_inputs import Pair, flagging_options, learning_options, pair_options

if TYPE_CHECKING:
    import xarray as xr


@click.command(context_settings={"show_default": True})
@pair_options
@learning_options(family=None)
@flagging_options
@click.option("--probability", is_flag=True, help="Also store each step's conditional probability, p.")
@job_options
def sweep(**options: Any) -> None:
    """Fit a copula per cell, and flag where Y is improbable given X.

    X and Y are Zarr stores, NetCDF or GRIB files, quoted globs or URLs. Leave out Y if X holds both.
    """
    _learn(lambda *inputs, **keywords: dc.sweep(*inputs, **keywords), options)


@click.command(context_settings={"show_default": True})
@pair_options
@learning_options(family="auto")
@click.option(
    "--replicates", default=0, metavar="N", help="Refits to simulated records, for intervals; 200 will do."
)
@click.option("--seed", default=0, metavar="N", help="For the replicates.")
@job_options
def train(**options: Any) -> None:
    """Learn the margins and the copula of X and Y per cell, as a model for apply, probability and compare.

    X and Y are Zarr stores, NetCDF or GRIB files, quoted globs or URLs. Leave out Y if X holds both.
    """
    _learn(lambda *inputs, **keywords: dc.train(*inputs, **keywords), options)


def _learn(function: Callable[..., xr.Dataset], options: dict[str, Any]) -> None:
    """`function` is a lambda, so that the library loads only once the job runs."""
    job, pair = Job.taken_from(options), Pair.taken_from(options)

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        inputs = pair.open()
        return inputs, function(*inputs, **pair.learning_keywords(options))

    job.run(build, lambda result: "\n".join([*pair.places, *summaries.of_model(result)]))
