"""The compile policy, vectorised functions, and ranks.

Kernels take batches: C-ordered float64 arrays with one cell per row and one step per column.
"""
