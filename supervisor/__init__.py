"""The detached process that hosts a repository's runs."""
