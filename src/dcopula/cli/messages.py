"""Turns failures into one or two sentences on standard error."""

import os
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


class Commands(click.Group):
    """Set DCOPULA_DEBUG=1 to see tracebacks and the libraries' warnings instead."""

    def invoke(self, context: click.Context) -> Any:
        if os.environ.get("DCOPULA_DEBUG"):
            return super().invoke(context)
        with warnings.catch_warnings(), _interruptible():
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


@contextmanager
def _interruptible() -> Iterator[None]:
    """Batch systems end a job with SIGTERM. Taken as Ctrl-C, it leaves no scratch data behind."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    theirs = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, theirs)


def _explained(error: Exception) -> str:
    from dcopula._engine.sources import without_secrets

    if isinstance(error, MemoryError) or type(error).__name__ == "KilledWorker":
        problem = (
            "Memory ran out" if isinstance(error, MemoryError) else "Workers died, perhaps out of memory"
        )
        return f"{problem}. Run again with a smaller --memory."
    if isinstance(error, OSError) and error.strerror and not error.filename:
        return without_secrets(error.strerror)
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return without_secrets(error)
    return without_secrets(f"{type(error).__name__}: {error} (set DCOPULA_DEBUG=1 for the traceback)")
