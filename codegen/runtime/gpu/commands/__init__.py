"""Commands in order: batches, and the state of passes."""
