"""Lists the packages. Left to itself, setuptools would also take the Python files in the page's node_modules."""

import tomllib
from pathlib import Path

from setuptools import find_namespace_packages, setup

folders = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-dir"]
packages = list(folders)
for package, folder in folders.items():
    packages += [f"{package}.{name}" for name in find_namespace_packages(folder, exclude=["dashboard", "dashboard.*"])]
setup(packages=packages)
