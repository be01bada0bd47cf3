"""Whether the copula of a field is Gaussian."""
