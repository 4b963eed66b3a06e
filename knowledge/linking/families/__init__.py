"""How each family of languages finds its modules."""
