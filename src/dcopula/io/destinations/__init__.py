"""Where a result waits until it is whole, and how it then takes its place."""

from dcopula.engine.sources import Source
from dcopula.io.destinations.base import MARKER, ROOT, Destination, explained
from dcopula.io.destinations.local import LocalDestination
from dcopula.io.destinations.objects import ObjectDestination

__all__ = ["MARKER", "ROOT", "Destination", "destination", "explained"]


def destination(output: Source, overwrite: bool) -> Destination:
    return (LocalDestination if output.is_local else ObjectDestination)(output, overwrite)
