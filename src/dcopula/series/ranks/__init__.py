"""Ranks and rank correlations."""
