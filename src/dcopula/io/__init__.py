"""Opens files and writes results."""
