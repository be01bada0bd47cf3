"""`dcopula report`."""

import click


@click.command()
@click.argument("result")
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file, such as report.html.")
@click.option("--overwrite", is_flag=True, help="Replace PAGE once the new one is whole.")
def report(result: str, output: str, overwrite: bool) -> None:
    """Show the RESULT of a sweep or a field on one HTML page, which works offline."""
    from dcopula.engine.cluster import computing
    from dcopula.plot.report import write_report

    with computing(workers=None, memory=None, scheduler=None, scratch=None):
        write_report(result, output, overwrite=overwrite)
    click.echo(f"Wrote {output}.")
