"""Programs that only some tests need."""

import shutil

import pytest


def installed(program):
    """Returns the name, or skips the test."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program
