"""The `drift` commands and `task guard`. They advise; only --strict fails."""
