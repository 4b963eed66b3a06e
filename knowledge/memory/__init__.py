"""The project's memory: notes that outlive a session."""
