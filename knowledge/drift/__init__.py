"""Drift: a change against what was declared, and against other work. It reads git's objects, and needs no index."""
