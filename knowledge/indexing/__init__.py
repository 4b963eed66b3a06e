"""Keeps the graph true to a worktree or a commit."""
