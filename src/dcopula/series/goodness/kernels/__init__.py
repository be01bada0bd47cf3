"""The numerics of goodness: NumPy in and out."""
