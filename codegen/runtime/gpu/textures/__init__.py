"""Arrays into and out of textures."""
