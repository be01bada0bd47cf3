"""The numerics of smoothing: NumPy in and out."""
