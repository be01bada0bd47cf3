"""Loads the library once a command needs it."""

import gc
import importlib
from functools import cache


@cache
def load_library() -> None:
    """Modules hold no garbage, and searching them for it would take a quarter of a small run's time."""
    gc.disable()
    try:
        importlib.import_module("dcopula.series.sweeping")
    finally:
        gc.freeze()
        gc.enable()
