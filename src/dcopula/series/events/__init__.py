"""Flags as areas and events."""
