"""The classes of generated structs and their typed arrays."""
