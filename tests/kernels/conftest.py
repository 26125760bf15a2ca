import pytest


@pytest.fixture(autouse=True)
def every_build(build):
    """Each test in this folder runs on every instruction set that the machine has."""
