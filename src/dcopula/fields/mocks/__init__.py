"""The values of a field, rearranged to have a Gaussian copula."""
