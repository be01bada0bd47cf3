"""The copula of each cell's pairs."""
