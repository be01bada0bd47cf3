"""The numerics of verdicts: NumPy in and out."""
