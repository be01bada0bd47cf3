"""The climate sweep."""
