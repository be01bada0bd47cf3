"""Fields from particles, or at random."""
