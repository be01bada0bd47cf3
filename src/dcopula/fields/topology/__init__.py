"""Minkowski functionals."""
