"""Drivers: the programs that a runner starts for agents that are not plain commands."""
