"""Answering questions about the code of a commit, for the fleet and for work by hand."""
