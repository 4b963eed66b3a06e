"""The `memory` commands, and the notes that other commands show."""
