"""`dcopula apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli import summaries
from dcopula.cli.job import Job, job_options
from dcopula.cli.model_inputs import selected_cells
from dcopula.cli.series_inputs import Inputs, flagging_options, input_options

if TYPE_CHECKING:
    import xarray as xr


@click.command(context_settings={"show_default": True})
@click.argument("model")
@input_options
@flagging_options
@job_options
def apply(model: str, **options: Any) -> None:
    """Flag where Y is improbable given X, under a MODEL from `dcopula train`.

    X and Y may have any number of steps, even one. Give a file for each of the model's variables, or one that
    holds all. Where a file has several variables, those with the names that were trained on are taken.
    --sel selects in the model too.
    """
    job, given = Job.taken_from(options), Inputs.taken_from(options)

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        from dcopula.series.margins.stored_margins import training_of
        from dcopula.series.model.checking import open_model

        stored = open_model(model)
        variables = training_of(stored).variables
        inputs = given.open([each.source for each in variables])
        named = {each.name: array for each, array in zip(variables, inputs, strict=True)}
        return inputs, dc.apply(selected_cells(stored, given.in_space)[0], named, **options)

    job.run(build, lambda result: "\n".join([*given.places, *summaries.of_applied(result)]))
