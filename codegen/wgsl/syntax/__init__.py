"""From text to declarations as they were written."""
