"""Stores results."""
