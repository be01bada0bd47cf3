"""How each series is distributed at each date."""
