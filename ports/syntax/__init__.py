"""Reads source files to facts, with tree-sitter."""
