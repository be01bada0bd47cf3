"""The numerics of topology: NumPy in and out."""
