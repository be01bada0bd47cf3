"""Loads the library once a command needs it."""

import atexit
import gc
import importlib
from functools import cache


@cache
def load_library() -> None:
    """Modules hold no garbage, and searching them for it takes a good part of a small run's time."""
    atexit.register(gc.freeze)
    gc.disable()
    try:
        importlib.import_module("dcopula.series.sweep.sweeping")
    finally:
        gc.enable()
