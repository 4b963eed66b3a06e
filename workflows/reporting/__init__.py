"""`fleet report`: one file that tells how a run went, and what shows it."""
