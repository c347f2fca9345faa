"""From WGSL text to the model."""
