"""Whether dependence is more than chance."""
