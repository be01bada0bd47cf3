"""`dcopula report`."""

import click


@click.command()
@click.argument("result")
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file, such as report.html.")
@click.option("--overwrite", is_flag=True, help="Replace PAGE once the new one is whole.")
@click.option(
    "--memory", metavar="SIZE", help="For the whole run, such as 2GB.  [default: half the machine's]"
)
@click.option(
    "--scratch", metavar="FOLDER", help="For data between chunkings.  [default: the temporary folder]"
)
def report(result: str, output: str, overwrite: bool, memory: str | None, scratch: str | None) -> None:
    """Show any RESULT that dcopula wrote on one HTML page, which works offline."""
    from dcopula._engine.cluster import computing
    from dcopula.plot.report import write_report

    with computing(workers=None, memory=memory, scheduler=None, scratch=scratch):
        write_report(result, output, overwrite=overwrite)
    click.echo(f"Wrote {output}.")
