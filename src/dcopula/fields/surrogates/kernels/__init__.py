"""The numerics of surrogates: NumPy in and out."""
