"""The operations, and what prepares plans."""
