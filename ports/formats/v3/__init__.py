"""Cohorte V3's JSON specs and profiles."""
