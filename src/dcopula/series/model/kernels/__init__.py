"""The numerics of model: NumPy in and out."""
