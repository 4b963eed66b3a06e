"""One module for each language. Each has a `read` function from bytes to facts."""
