"""How the values of each WGSL type become bytes, and back."""
