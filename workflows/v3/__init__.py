"""Cohorte V3's commands and records, on the one engine."""
