import dataclasses

import numpy as np
import pytest
from biotuch_core.camera_info import read_camera_info
from biotuch_core.errors import BioTuchError
from biotuch_core.records import (
    HANDS,
    REGIONS,
    TOUCHING_PARTS,
    Body,
    BodyEstimate,
    Camera,
    Contact,
    ContactPatch,
    ContactState,
    Doubt,
    ImpedanceBlock,
    RefinedBody,
    Sightings,
    Status,
    Touch,
    TouchEvent,
)
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from biotuch_core import messages

random = np.random.default_rng(0)
STAMP = 1_800_000_000_123_456_789
BODY = Body(random.normal(size=(55, 3)), random.normal(size=3), random.normal(size=10))
CAMERA = Camera(640, 480, 500.0, 510.0, 321.0, 239.0, (0.1, -0.2, 0.0, 0.0, 0.05))
TOUCH = Touch("left", "face", np.array([0.1, -0.2, 1.5]), 0.08, 0.001)
FISHEYE = Camera(640, 480, 300.0, 310.0, 321.0, 239.0, (0.0,) * 4, fisheye=True)
ESTIMATE = BodyEstimate(STAMP, BODY, CAMERA, random.random((67, 3)), 0.06, "abc", True)


def some_sightings(random, slope_count=30):
    bones = np.array([random.choice(69, 2, replace=False) for _ in range(slope_count)]).reshape(-1, 2)
    slopes = np.column_stack([bones, random.random((slope_count, 3))])
    return Sightings(500 * random.random((69, 3)), slopes, random.random((2, 2)), random.uniform(-1, 1))


def some_refined(random, patch_count=3):
    patches = []
    for _ in range(patch_count):
        names = (str(random.choice(choices)) for choices in (HANDS, TOUCHING_PARTS, REGIONS))
        patches.append(ContactPatch(*names, random.integers(10_000, size=random.integers(9), dtype=np.int32)))
    doubts, joint_doubts = Doubt(int(random.integers(128))), random.integers(128, size=55, dtype=np.uint8)
    return RefinedBody(
        STAMP, BODY, Contact.CONTACT, Status.REFINED, (TOUCH,), True, tuple(patches), doubts, joint_doubts
    )


SIGHTINGS = some_sightings(random)
RECORDS = [
    ("estimate", dataclasses.replace(ESTIMATE, sightings=SIGHTINGS)),
    ("estimate", dataclasses.replace(ESTIMATE, sightings=some_sightings(random, 0))),
    ("refined", some_refined(random)),
    ("impedance", ImpedanceBlock(STAMP, 74666.67, np.array([850.5, np.nan], np.float32), 3, True)),
    ("contact", ContactState(STAMP, Contact.UNKNOWN)),
    ("estimate", ESTIMATE),
    ("estimate", BodyEstimate(STAMP, None, FISHEYE)),
    ("estimate", BodyEstimate(STAMP, None, Camera.guess(640, 480))),
    ("refined", RefinedBody(STAMP, BODY, Contact.CONTACT, Status.REFINED, (TOUCH,), True)),
    ("touch_event", TouchEvent(STAMP, True, TOUCH)),
]


@pytest.fixture(scope="module")
def store():
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in messages.DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(), f"biotuch_msgs/msg/{path.stem}"))
    return store


@pytest.fixture
def write(store):
    return messages.MessageWriter(store.types.__getitem__)


@pytest.mark.parametrize(("kind", "record"), RECORDS)
def test_records_survive_a_bag_without_ros(store, write, kind, record):
    message = getattr(write, kind)(record)
    arrived = store.deserialize_cdr(store.serialize_cdr(message, message.__msgtype__), message.__msgtype__)
    np.testing.assert_equal(dataclasses.asdict(getattr(messages, f"read_{kind}")(arrived)), dataclasses.asdict(record))


@pytest.mark.parametrize(("kind", "record"), RECORDS)
def test_what_rclpy_writes_is_read_the_same_by_both(store, write, kind, record):
    serialization = pytest.importorskip("rclpy.serialization")
    from biotuch_core.ros import topics

    message = getattr(topics.write, kind)(record)
    data = serialization.serialize_message(message)
    type_name = getattr(write, kind)(record).__msgtype__
    for arrived in (serialization.deserialize_message(data, type(message)), store.deserialize_cdr(data, type_name)):
        read = getattr(messages, f"read_{kind}")(arrived)
        np.testing.assert_equal(dataclasses.asdict(read), dataclasses.asdict(record))


@given(seed=st.integers(0, 2**32 - 1), count=st.integers(0, 12))
def test_any_sightings_patches_and_doubts_arrive_to_the_last_bit(store, seed, count):
    random, write = np.random.default_rng(seed), messages.MessageWriter(store.types.__getitem__)
    estimate = dataclasses.replace(ESTIMATE, body_model="h" * count, sightings=some_sightings(random, count))
    test_records_survive_a_bag_without_ros(store, write, "estimate", estimate)
    test_records_survive_a_bag_without_ros(store, write, "refined", some_refined(random, count))


def test_the_message_names_every_doubt(store):
    refined = store.types["biotuch_msgs/msg/RefinedBody"]
    constants = {name: getattr(refined, name) for name in dir(refined) if name.startswith("DOUBT_")}
    assert constants == {f"DOUBT_{doubt.name}": doubt.value for doubt in Doubt}


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("points", (3, 0), np.nan),
        ("points", (3, 1), 1e300),
        ("points", (3, 2), -1),
        ("slopes", (0, 0), 69),
        ("slopes", (0, 1), -1),
        ("slopes", (0, 1), 2.5),
        ("slopes", (0, slice(2)), 7),
        ("slopes", (0, 2), np.inf),
        ("slopes", (0, 3), -1),
        ("legs", (0, 0), 2),
        ("legs", (1, 1), np.nan),
    ],
)
def test_sightings_with_a_wild_value_are_unsound_and_ignored(write, name, at, value):
    values = getattr(SIGHTINGS, name).copy()
    values[at] = value
    sightings = dataclasses.replace(SIGHTINGS, **{name: values})
    assert SIGHTINGS.is_sound
    assert not sightings.is_sound
    assert messages.read_estimate(write.estimate(dataclasses.replace(ESTIMATE, sightings=sightings))).sightings is None


@pytest.mark.parametrize(
    "wrong",
    [{name: np.ones(size)} for name in ("points", "slopes", "legs") for size in (1, 6, 7)] + [{"pitch_rad": np.nan}],
)
def test_wrongly_sized_sightings_are_ignored_and_the_body_is_kept(write, wrong):
    sightings = dataclasses.replace(SIGHTINGS, **wrong)
    estimate = messages.read_estimate(write.estimate(dataclasses.replace(ESTIMATE, sightings=sightings)))
    assert not sightings.is_sound
    assert estimate.sightings is None
    assert estimate.body.is_sound


def test_a_patch_with_a_strange_name_and_too_few_doubts_are_left_out(write):
    message = write.refined(some_refined(np.random.default_rng(1)))
    message.patches[0].side, message.joint_doubts = "middle", np.ones(24, np.uint8)
    refined = messages.read_refined(message)
    assert (len(refined.patches), refined.joint_doubts.tolist()) == (2, [0] * 55)


@pytest.mark.parametrize("camera", [CAMERA, FISHEYE, Camera.guess(1280, 720)])
def test_camera_info_keeps_a_calibration_and_its_absence(write, camera):
    message = write.camera_info(camera, STAMP)
    assert (message.k[0] != 0) == camera.calibrated
    assert read_camera_info(message) == camera


def test_a_calibration_follows_a_resized_image_but_not_a_cropped_one():
    assert CAMERA.resized(1280, 960) == Camera(1280, 960, 1000.0, 1020.0, 642.0, 478.0, CAMERA.distortion)
    assert CAMERA.resized(1280, 720) == Camera.guess(1280, 720)


def test_a_malformed_estimate_is_read_as_invalid_rather_than_trusted(write):
    message = write.estimate(ESTIMATE)
    message.body.pose_rotvecs, message.keypoints = np.zeros(72), np.ones(50)
    message.camera.fx, message.depth_sigma_m = np.nan, np.nan
    estimate = messages.read_estimate(message)
    assert estimate.body.pose_rotvecs.shape == (55, 3)
    assert np.isnan(estimate.body.pose_rotvecs).all()
    assert not estimate.keypoints.any()
    assert (estimate.camera, estimate.depth_sigma_m) == (Camera.guess(640, 480), 0)


@pytest.mark.parametrize("period_ns", [0, -1, np.nan, np.inf])
def test_impedance_without_a_period_is_refused(write, period_ns):
    with pytest.raises(BioTuchError, match="period_ns"):
        messages.read_impedance(write.impedance(ImpedanceBlock(STAMP, period_ns, np.ones(3))))
