"""From declarations to the model."""
