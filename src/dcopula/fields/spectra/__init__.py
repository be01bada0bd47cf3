"""Correlation against scale."""
