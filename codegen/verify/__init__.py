"""Confirm layouts with real shaders."""
