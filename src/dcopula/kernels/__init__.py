"""The numerics: NumPy in and out.

Kernels for series take batches: C-ordered float64 arrays with one cell per row and one step per column.
"""
