"""Ratios against the plain alternatives, each measured in one run."""
