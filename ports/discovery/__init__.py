"""Finding out how a repository is built and checked. It reads files, and runs nothing but git."""
