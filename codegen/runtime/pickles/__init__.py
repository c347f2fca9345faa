"""Pickles that outlive changes to the shader and to this package."""
