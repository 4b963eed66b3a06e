"""The tree of trio actors that runs plans."""
