"""The numerics of margins: NumPy in and out."""
