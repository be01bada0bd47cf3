"""The numerics of sweep: NumPy in and out."""
