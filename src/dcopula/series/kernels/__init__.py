"""The numerics that several features of series share."""
