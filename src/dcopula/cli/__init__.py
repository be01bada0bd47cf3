"""The command `dcopula`. Each command imports the library only when it runs, so that help is instant."""

import click

from dcopula.cli.apply import apply
from dcopula.cli.demo import demo
from dcopula.cli.field import field
from dcopula.cli.fit import fit
from dcopula.cli.messages import Commands
from dcopula.cli.precompile import compile_kernels
from dcopula.cli.questions import compare, probability
from dcopula.cli.report import report
from dcopula.cli.sweep import sweep, train


@click.group(
    cls=Commands,
    commands=[sweep, train, apply, probability, compare, field, fit, report, demo, compile_kernels],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="dcopula")
def main() -> None:
    """Copulas on grids too large for memory."""
