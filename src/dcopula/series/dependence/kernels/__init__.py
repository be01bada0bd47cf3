"""The numerics of dependence: NumPy in and out."""
