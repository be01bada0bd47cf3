"""The numerics of significance: NumPy in and out."""
