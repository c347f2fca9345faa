"""Sizes, alignments and offsets: worked out here, once."""
