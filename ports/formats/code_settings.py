"""Reads the code graph's settings."""

from ...domain.code_settings import CodeSettings


def read_code_settings(root: str) -> CodeSettings:
    return CodeSettings()
