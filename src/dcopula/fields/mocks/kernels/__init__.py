"""The numerics of mocks: NumPy in and out."""
