"""The numerics of making: NumPy in and out."""
