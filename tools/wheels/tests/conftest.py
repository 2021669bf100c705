import pytest

from tools.common.tests.github_server import github  # noqa: F401
from tools.wheels.cli import main


@pytest.fixture
def wheels(invoke):
    return lambda *arguments, **options: invoke(main, *arguments, **options)
