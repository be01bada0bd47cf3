"""Maps of a variable that has one value per cell."""
