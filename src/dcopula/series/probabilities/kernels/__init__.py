"""The numerics of probabilities: NumPy in and out."""
