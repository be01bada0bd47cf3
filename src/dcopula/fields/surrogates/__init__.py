"""Random fields like a given one, but with a Gaussian copula: what tests compare it with."""
