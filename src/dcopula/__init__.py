"""Copulas on grids too large for memory, with xarray, Dask and Zarr."""

import lazy_loader

# Names load on first use, from __init__.pyi, so that the command starts without xarray or Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
