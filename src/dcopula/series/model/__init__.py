"""A model that is kept: training it, checking it, and applying it."""
