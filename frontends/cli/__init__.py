"""The command line, a thin view of the table of operations."""
