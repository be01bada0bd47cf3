"""The three-point copula."""
