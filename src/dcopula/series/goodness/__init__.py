"""Whether a copula family fits the pairs of each cell."""
