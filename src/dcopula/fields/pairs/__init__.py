"""The two-point copula."""
