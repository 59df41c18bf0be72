"""The wrapper's search."""
