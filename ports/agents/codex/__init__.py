"""Codex, through the app server of the binary that comes with openai-codex."""
