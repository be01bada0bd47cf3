"""Statistics per cell along time: xarray in and out."""
