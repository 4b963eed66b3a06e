"""Finding code: by name, by place, or by some words."""
