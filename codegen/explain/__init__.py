"""Show layouts to people."""
