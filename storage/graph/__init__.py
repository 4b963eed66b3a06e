"""The code graph's file. It can be rebuilt, so it has no migrations."""
