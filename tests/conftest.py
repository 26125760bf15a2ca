import pytest
from hypothesis import HealthCheck, settings

from lowdim import _kernels

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=_kernels.BUILDS)
def build(request):
    """Run a test once on each build of the kernels that this processor supports."""
    default = _kernels.build
    _kernels.select(request.param)
    yield request.param
    _kernels.select(default)
