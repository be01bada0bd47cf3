"""The numerics of ranks: NumPy in and out."""
