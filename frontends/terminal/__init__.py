"""`fleet watch`: a run in the terminal."""
