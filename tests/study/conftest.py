"""A small study of the simulated participant. Its bags hold estimates, so refining them runs no networks."""

import shutil

import pytest
from biotuch_io.settings import StudySettings
from biotuch_sim.settings import SimSettings
from biotuch_sim.study.bag_take import write_bag
from offline_commands import biotuch


@pytest.fixture(scope="session")
def study(tmp_path_factory, model):
    """P1 has the takes `a`, of three touches, and `b`. P2 has `c`. Their results are in `out`."""
    folder = tmp_path_factory.mktemp("study")
    for take, participant, seed, rows in (
        ("a", "P1", 1, ["cheek,head,none,face", "chest,torso,none,torso", "nose,head,none,face"]),
        ("b", "P1", 2, ["nose,head,none,face"]),
        ("c", "P2", 3, ["nose,head,none,face"]),
    ):
        (folder / "protocol.csv").write_text("\n".join(["gesture,category,left,right", *rows]))
        settings = SimSettings(seed=seed, image_width=320, image_height=240, image_rate_hz=10, impedance_rate_hz=200)
        write_bag(folder / take, model, settings, StudySettings(str(folder / "protocol.csv"), participant), True)
    assert biotuch("refine", *(folder / take for take in "abc"), "-o", folder / "out", "--no-report") == 0
    return folder


@pytest.fixture
def out(study, tmp_path):
    """A copy of the results, to change."""
    return shutil.copytree(study / "out", tmp_path / "out")
