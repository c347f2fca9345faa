"""Evaluate const-expressions."""
