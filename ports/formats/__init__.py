"""Readers of what people and agents write: config, specs, prompts and reports."""
