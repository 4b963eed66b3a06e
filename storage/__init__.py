"""The SQLite store. All SQL lives here, in plain functions of a transaction."""
