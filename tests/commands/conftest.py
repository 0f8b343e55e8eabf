"""Inputs for the offline commands."""

import pytest
from offline_commands import biotuch, write_folder


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    """A simulated recording, and its result through the real estimator and detector."""
    folder = tmp_path_factory.mktemp("offline") / "=<b>take"
    assert biotuch("simulate", "-o", folder, "--gestures", "cheek", "--hand", "right") == 0
    assert biotuch("refine", folder, "-o", folder.parent / "out") == 0
    return folder, folder.parent / "out" / folder.name


@pytest.fixture
def folder(tmp_path, perform):
    write_folder(tmp_path / "take", perform("cheek")[1])
    return tmp_path / "take"
