"""The one-point distribution."""
