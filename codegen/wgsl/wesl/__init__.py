"""WESL, linked by wesl-py."""
