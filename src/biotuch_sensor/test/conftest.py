import pytest
from fake_labone import FakeLabOne, without_waiting


@pytest.fixture
def no_waiting():
    with without_waiting():
        yield


@pytest.fixture
def server():
    return FakeLabOne()
