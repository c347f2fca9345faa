"""What function bodies do with the names of their module."""
