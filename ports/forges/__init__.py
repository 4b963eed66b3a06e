"""Forges: one protocol, and an adapter for each."""
