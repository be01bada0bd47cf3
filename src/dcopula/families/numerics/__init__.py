"""What the families' formulas are written in: scalar functions that compile into vectorised loops."""
