"""The numerics of spectra: NumPy in and out."""
