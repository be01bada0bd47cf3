"""Turns failures into one or two sentences on standard error."""

import os
import warnings
from typing import Any

import click


class Commands(click.Group):
    """Set DCOPULA_DEBUG=1 to see tracebacks and the libraries' warnings instead."""

    def invoke(self, context: click.Context) -> Any:
        if os.environ.get("DCOPULA_DEBUG"):
            return super().invoke(context)
        with warnings.catch_warnings():
            # These speak to programmers, about the libraries' plans.
            for category in (DeprecationWarning, FutureWarning):
                warnings.simplefilter("ignore", category)
            try:
                return super().invoke(context)
            except KeyboardInterrupt:
                click.echo(
                    "\nInterrupted. The same command goes on from the tiles that are finished.", err=True
                )
                raise click.exceptions.Exit(130) from None
            except (click.ClickException, click.exceptions.Exit, click.Abort):
                raise
            except Exception as error:
                raise click.ClickException(_explained(error)) from None


def _explained(error: Exception) -> str:
    from dcopula.engine.sources import without_secrets

    if isinstance(error, OSError) and error.strerror and not error.filename:
        return without_secrets(error.strerror)
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return without_secrets(error)
    return without_secrets(f"{type(error).__name__}: {error} (set DCOPULA_DEBUG=1 for the traceback)")
