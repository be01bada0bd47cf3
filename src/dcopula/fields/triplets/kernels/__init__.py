"""The numerics of triplets: NumPy in and out."""
