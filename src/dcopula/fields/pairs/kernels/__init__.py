"""The numerics of pairs: NumPy in and out."""
