"""Read shader files, and assemble each shader's text."""
