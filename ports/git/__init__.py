"""The repository port, on the git command line."""
