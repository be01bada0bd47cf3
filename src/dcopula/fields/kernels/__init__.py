"""The numerics of fields. Kernels here take a tile, and the boxes around it that they need."""
