"""Where a result waits until it is whole, and how it then takes its place."""

from dcopula._engine.sources import Source
from dcopula.io.writing.destinations.local import LocalDestination
from dcopula.io.writing.destinations.objects import ObjectDestination
from dcopula.io.writing.destinations.protocol import MARKER, ROOT, Destination, explained

__all__ = ["MARKER", "ROOT", "Destination", "destination", "explained"]


def destination(output: Source, overwrite: bool) -> Destination:
    return (LocalDestination if output.is_local else ObjectDestination)(output, overwrite)
