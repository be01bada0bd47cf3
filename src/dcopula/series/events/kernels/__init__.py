"""The numerics of events: NumPy in and out."""
