"""The map of a repository: what a newcomer reads first. It follows from the tracked files alone."""
