"""`dcopula apply`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli import summaries
from dcopula.cli.job import Job, job_options
from dcopula.cli.model_inputs import selected_cells
from dcopula.cli.pair_inputs import Pair, flagging_options, pair_options

if TYPE_CHECKING:
    import xarray as xr


@click.command(context_settings={"show_default": True})
@click.argument("model")
@pair_options
@flagging_options
@job_options
def apply(model: str, **options: Any) -> None:
    """Flag where Y is improbable given X, under a MODEL from `dcopula train`.

    X and Y may have any number of steps, even one. Leave out Y if X holds both. Where a file has several
    variables, those with the names that were trained on are taken. --sel selects in the model too.
    """
    job, pair = Job.taken_from(options), Pair.taken_from(options)

    def build() -> tuple[list[xr.DataArray], xr.Dataset]:
        from dcopula.series.margins.stored_margins import training_of
        from dcopula.series.model.checking import open_model

        stored = open_model(model)
        inputs = pair.open(tuple(each.source for each in training_of(stored).variables))
        return inputs, dc.apply(selected_cells(stored, pair.in_space)[0], inputs[0], inputs[1], **options)

    job.run(build, lambda result: "\n".join([*pair.places, *summaries.of_applied(result)]))
