"""When the live estimator works off a backlog, and when it skips to the newest image."""

from biotuch_core.records import NS_PER_S
from biotuch_estimator.pace import Pace


def paced(fps, works_s):
    pace = Pace()
    for frame, work_s in enumerate(works_s):
        pace.add_image(frame * NS_PER_S // fps)
        pace.add_work(work_s)
    return pace


def test_one_slow_image_is_caught_up_with():
    assert paced(60, [0.01] * 100 + [0.045]).can_catch_up


def test_a_machine_that_is_too_slow_for_the_camera_skips():
    assert not paced(60, [0.02] * 100).can_catch_up
    assert paced(30, [0.02] * 100).can_catch_up
