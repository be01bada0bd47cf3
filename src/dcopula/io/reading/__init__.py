"""Opens files as their producers wrote them."""
