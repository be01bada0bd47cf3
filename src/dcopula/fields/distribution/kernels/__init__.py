"""The numerics of distribution: NumPy in and out."""
