"""What the commands that write a result share: their options, opening an input, and the run itself."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import dcopula as dc
from dcopula.cli.options import together
from dcopula.cli.starting import load_library

if TYPE_CHECKING:
    import xarray as xr

#: The options whose values make a `Job`.
job_options = together(
    click.option(
        "-o", "--output", required=True, metavar="OUT", help="A Zarr store, or a file ending in .nc or .nc4."
    ),
    click.option("--overwrite", is_flag=True, help="Replace OUT once the new result is whole."),
    click.option(
        "--workers", type=click.IntRange(1), metavar="N", help="Threads on this machine.  [default: all]"
    ),
    click.option(
        "--memory", metavar="SIZE", help="For the whole run, such as 2GB.  [default: half the machine's]"
    ),
    click.option(
        "--scratch", metavar="FOLDER", help="For data between chunkings.  [default: the temporary folder]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler instead."),
    click.option(
        "--dry-run", is_flag=True, help="Print shapes, tiles, memory, scratch and output size, and stop."
    ),
)


@dataclass(frozen=True)
class Job:
    output: str
    overwrite: bool
    workers: int | None
    memory: str | None
    scratch: str | None
    scheduler: str | None
    dry_run: bool

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Job:
        """Remove the job's options from those of a command."""
        return cls(**{name: options.pop(name) for name in cls.__dataclass_fields__})

    def run(
        self, build: Callable[[], tuple[list[xr.DataArray], xr.Dataset]], summary: Callable[[xr.Dataset], str]
    ) -> None:
        """Write the result that `build` gives beside its inputs, and print its summary."""
        load_library()
        from dcopula._engine.cluster import computing
        from dcopula._engine.sources import without_secrets
        from dcopula.io.writing.drafting import checked_destination

        started = time.perf_counter()
        with computing(self.workers, self.memory, self.scheduler, self.scratch):
            inputs, result = build()
            if self.dry_run:
                checked_destination(result, self.output, self.overwrite)
                click.echo(_plan(inputs, result))
                return
            dc.write(result, self.output, overwrite=self.overwrite)
            with reopened(self.output) as written:
                click.echo(summary(written))
        click.echo(f"Wrote {without_secrets(self.output)} in {time.perf_counter() - started:.1f} s.")


def opened(path: str, variable: str | None, option: str, **keywords: Any) -> xr.DataArray:
    """`dc.open`, with errors that name the command's `option` for the variable."""
    with choosing_with(option):
        return dc.open(path, variable, **keywords)


@contextmanager
def choosing_with(option: str) -> Iterator[None]:
    """Name `option` as the way to choose a file's variable."""
    from dcopula.io.reading.opening import VariableError

    try:
        yield
    except VariableError as error:
        raise VariableError(error.problem, option) from None


def reopened(path: str) -> xr.Dataset:
    from dcopula.io.reading.stored_results import open_result

    return open_result(path)


def _plan(inputs: list[xr.DataArray], result: xr.Dataset) -> str:
    from dask.utils import format_bytes

    from dcopula._engine.planning import planned_work
    from dcopula._engine.resources import resources

    means = resources()
    tiles, scratch = planned_work([v.data for v in result.data_vars.values() if v.chunks is not None], means)
    stored = sum(
        v.size * (1 if "dtype" in v.encoding else v.dtype.itemsize) for v in result.variables.values()
    )
    lines = [
        f"Input    {array.name}: {_shape(array.sizes)}, {format_bytes(array.nbytes)}, "
        f"read in {array.data.npartitions:,} chunks of {' × '.join(map(str, array.data.chunksize))}"
        for array in inputs
    ]
    lines += [f"Tiles    {count:,} for the step {label}" for label, count in tiles]
    free = format_bytes(shutil.disk_usage(means.scratch).free)
    return "\n".join(
        [
            *lines,
            f"Memory   at most {format_bytes(means.task_bytes)} of data for each of {means.threads} threads",
            f"Scratch  at most {format_bytes(scratch)} in {means.scratch}, which has {free} free",
            f"Output   {format_bytes(stored)} before compression, over {_shape(result.sizes)}",
        ]
    )


def _shape(sizes: Mapping[Hashable, int]) -> str:
    return " × ".join(f"{size:,} {dim}" for dim, size in sizes.items())
