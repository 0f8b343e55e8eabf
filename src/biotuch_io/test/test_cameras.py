"""Cameras in bags, as their drivers publish them. The live graph reads the same messages with the same functions."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from biotuch_body.projection import project, rays_of
from biotuch_core.camera_clock import CameraClock
from biotuch_core.camera_info import read_camera_info
from biotuch_core.errors import BioTuchError
from biotuch_core.messages import MessageWriter
from biotuch_core.records import BodyEstimate, Camera, ImpedanceBlock
from biotuch_core.streams import Arrival, StampOrder
from biotuch_io.bags.bag import CAMERA_INFO, COMPRESSED_IMAGE, RAW_IMAGE, Bag, typestore
from biotuch_io.bags.bag_writer import BagWriter
from biotuch_io.calibration import read_calibration, write_calibration
from biotuch_io.importers.bag_source import open_bag
from biotuch_recorder.playback import Playback
from hypothesis import given
from hypothesis import strategies as st

from biotuch_core import pixels

MS, START_NS = 1_000_000, 1_800_000_000_000_000_000
types = typestore().types
write = MessageWriter(types.__getitem__)
SENSOR = Camera(1280, 960, 500.0, 520.0, 650.0, 470.0, (-0.2, 0.05, 0.0, 0.0, 0.0))
POINTS = np.array([[0.3, -0.2, 2.0], [-1.5, 0.7, 1.0]])


def info(camera=SENSOR, stamp_ns=START_NS, roi=(0, 0, 0, 0), **fields):
    x, y, width, height = roi
    region = types["sensor_msgs/msg/RegionOfInterest"](x, y, height, width, False)
    return replace(write.camera_info(camera, stamp_ns), roi=region, **fields)


def image(stamp_ns, grey=0):
    return types[RAW_IMAGE](write.header(stamp_ns), 2, 2, "mono8", 0, 2, np.full(4, grey, np.uint8))


def bag_of(folder, messages):
    writer = BagWriter(folder, {})
    for topic, received_ns, message in messages:
        writer.write(
            topic, message.__msgtype__, received_ns, bytes(typestore().serialize_cdr(message, message.__msgtype__))
        )
    writer.close()
    return folder


@given(st.integers(0, 600), st.integers(0, 400), st.integers(0, 4), st.integers(0, 4))
def test_a_point_falls_where_cropping_and_binning_put_it(x, y, across, down):
    camera = read_camera_info(info(roi=(x, y, 600, 480), binning_x=across, binning_y=down))
    bins = np.maximum((across, down), 1)
    assert (camera.width, camera.height) == tuple((600, 480) // bins)
    np.testing.assert_allclose(project(camera, POINTS), (project(SENSOR, POINTS) - (x, y)) / bins, atol=1e-6)


def test_a_region_may_change_while_the_bag_is_recorded(tmp_path):
    infos = [info(stamp_ns=START_NS + n * 33 * MS, roi=(100 * (n > 1), 0, 640, 480)) for n in range(4)]
    messages = [("/cam/image_raw", 0, image(START_NS)), *(("/cam/camera_info", 1, each) for each in infos)]
    source = open_bag(bag_of(tmp_path, messages))
    assert [source.camera_at(START_NS + n * 33 * MS).cx for n in range(4)] == [650, 650, 550, 550]


@pytest.mark.parametrize("topic", ["image_rect", "image_rect_color", "image_raw"])
def test_rectified_images_have_the_projection_matrix_and_no_distortion(tmp_path, topic):
    said = info(p=np.array([400.0, 0, 640, 0, 0, 410, 480, 0, 0, 0, 1, 0]))
    bag = bag_of(tmp_path, [(f"/cam/{topic}", START_NS, image(START_NS)), ("/cam/camera_info", START_NS, said)])
    wanted = SENSOR if topic == "image_raw" else Camera(1280, 960, 400.0, 410.0, 640.0, 480.0)
    assert open_bag(bag).camera_at(START_NS) == wanted
    (played,) = (
        data for _, kind, data in Playback(Bag(bag), False).one_pass(START_NS, START_NS) if kind == CAMERA_INFO
    )
    assert read_camera_info(typestore().deserialize_cdr(played, CAMERA_INFO)) == wanted


@pytest.mark.parametrize("k1", [0.0, 0.04])
def test_a_fisheye_bends_rays_by_their_angle(tmp_path, k1):
    camera = read_camera_info(info(distortion_model="equidistant", d=np.array([k1, 0, 0, 0])))
    rays = POINTS[:, :2] / POINTS[:, 2:]
    radii = np.linalg.norm(rays, axis=1, keepdims=True)
    angles = np.arctan(radii)
    wanted = rays / radii * angles * (1 + k1 * angles**2) * (500, 520) + (650, 470)
    np.testing.assert_allclose(project(camera, POINTS), wanted, atol=1e-6)
    np.testing.assert_allclose(rays_of(camera, wanted), rays, atol=1e-6)
    write_calibration(tmp_path / "camera.yaml", camera)
    assert read_calibration(tmp_path / "camera.yaml") == camera


def test_an_unknown_lens_is_refused_until_a_calibration_replaces_it(tmp_path):
    said = info(distortion_model="double_sphere")
    bag = bag_of(tmp_path, [("/image_raw", 0, image(START_NS)), ("/camera_info", 0, said)])
    with pytest.raises(BioTuchError, match=r"double_sphere.*--camera"):
        open_bag(bag)
    write_calibration(tmp_path / "camera.yaml", SENSOR)
    assert open_bag(bag, calibration=tmp_path / "camera.yaml").camera == SENSOR


RGB = np.full((4, 6, 3), (200, 100, 20), np.uint8)
Y, U, V = 120, 78, 179
ENCODED = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "bgra8": cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA),
    "rgb16": RGB.astype(">u2") * np.array(256, ">u2"),
    "bayer_rggb8": np.tile(np.uint8([[200, 100], [100, 20]]), (2, 3)),
    **dict.fromkeys(["yuyv", "yuv422_yuy2"], np.tile(np.uint8([Y, U, Y, V]), (4, 3))),
    **dict.fromkeys(["uyvy", "yuv422"], np.tile(np.uint8([U, Y, V, Y]), (4, 3))),
    "nv21": np.vstack([np.full((4, 6), Y, np.uint8), np.tile(np.uint8([V, U]), (2, 3))]),
    "mono16": np.full((4, 6), 100 * 256, np.uint16),
}


@pytest.mark.parametrize("is_bigendian", [0, 1])
@pytest.mark.parametrize("encoding", ENCODED)
def test_every_encoding_gives_its_colour_in_padded_rows(encoding, is_bigendian):
    values = ENCODED[encoding]
    values = np.ascontiguousarray(values, values.dtype.newbyteorder(">" if is_bigendian else "<"))
    rows = np.pad(values.view(np.uint8).reshape(len(values), -1), ((0, 0), (0, 4)))
    message = types[RAW_IMAGE](write.header(0), 4, 6, encoding, is_bigendian, rows.shape[1], rows.ravel())
    np.testing.assert_allclose(pixels.rgb_of(message), 0 * RGB + 100 if encoding == "mono16" else RGB, atol=4)


def test_a_grey_jpeg_is_read_and_a_huge_picture_is_refused(monkeypatch):
    message = types[COMPRESSED_IMAGE](write.header(0), "mono8; jpeg", cv2.imencode(".jpg", RGB[..., 0])[1].ravel())
    assert (pixels.rgb_of(message) == 200).all()
    monkeypatch.setattr(pixels, "MOST_IMAGE_PIXELS", 20)
    with pytest.raises(BioTuchError, match="limit of 20 pixels"):
        pixels.rgb_of(message)


def stepping(step_ms, back_at, forward_at=99):
    """Each image's true time and its stamp."""
    true_ns = START_NS + np.arange(60) * 33 * MS
    return true_ns.tolist(), (
        true_ns - step_ms * MS * (np.arange(60) >= back_at) * (np.arange(60) < forward_at)
    ).tolist()


@pytest.mark.parametrize("step_ms", [50, 400, 900, 3_600_000])
@pytest.mark.parametrize("forward_at", [40, 99])
def test_images_whose_stamps_step_back_keep_their_order_and_times(tmp_path, caplog, step_ms, forward_at):
    true_ns, stamps_ns = stepping(step_ms, 18, forward_at)
    messages = [("/image_raw", true_ns[n] + (20 + n % 3) * MS, image(stamps_ns[n], n)) for n in range(60)]
    frames = list(open_bag(bag_of(tmp_path, messages)).frames())
    assert [frame.rgb[0, 0, 0] for frame in frames] == [*range(60)]
    assert np.abs(np.array([frame.stamp_ns for frame in frames]) - true_ns).max() <= 2 * MS
    assert "time goes back on /image_raw" in caplog.text


def test_a_signal_whose_stamps_step_back_goes_on_after_a_gap(tmp_path):
    true_ns, stamps_ns = stepping(400, 18)
    blocks = [write.impedance(ImpedanceBlock(stamp_ns, MS, np.full(33, 800.0))) for stamp_ns in stamps_ns]
    signal = open_bag(bag_of(tmp_path, zip(["/impedance"] * 60, true_ns, blocks, strict=True))).signal()
    assert [block.stamp_ns for block in signal.blocks] == true_ns[:18] + true_ns[23:]


@pytest.mark.parametrize("step_ms", [400, 5000])
@pytest.mark.parametrize("sensor_steps_too", [False, True])
def test_live_a_step_is_mended_only_if_the_sensor_kept_time(step_ms, sensor_steps_too):
    clock, (true_ns, stamps_ns), mended = CameraClock(), stepping(step_ms, 18, 40), []
    for time_ns, stamp_ns in zip(true_ns, stamps_ns, strict=True):
        mended.append(clock.mended(stamp_ns, time_ns + 20 * MS))
        if clock.is_checking:
            clock.sensor_lag_ns = (10 + step_ms * sensor_steps_too) * MS
    wanted = stamps_ns if sensor_steps_too else true_ns
    assert mended == [*wanted[:18], None, None, *wanted[20:]]


def test_a_camera_that_comes_back_from_being_ahead_is_left_on_its_true_time(tmp_path):
    true_ns, stamps_ns = stepping(-300, 18, 35)
    messages = [("/image_raw", true_ns[n] + 20 * MS, image(stamps_ns[n])) for n in range(60)]
    assert [frame.stamp_ns for frame in open_bag(bag_of(tmp_path, messages)).frames()][-15:] == true_ns[-15:]
    clock = CameraClock()
    for time_ns, stamp_ns in zip(true_ns, stamps_ns, strict=True):
        clock.sensor_lag_ns = 10 * MS
        mended_ns = clock.mended(stamp_ns, time_ns + 20 * MS)
    assert mended_ns == true_ns[-1]


@pytest.mark.parametrize("step_ms", [300, 2000])
@pytest.mark.parametrize("camera_steps_too", [False, True])
def test_estimates_stay_with_the_signal_of_their_moment_when_its_clock_steps_back(tmp_path, step_ms, camera_steps_too):
    true_ns, stamps_ns = stepping(step_ms, 18)
    blocks = [write.impedance(ImpedanceBlock(stamp_ns, MS, np.full(33, 800.0))) for stamp_ns in stamps_ns]
    messages, order = [*zip(["/impedance"] * 60, true_ns, blocks, strict=True)], StampOrder()
    for number, stamp_ns in enumerate(stamps_ns if camera_steps_too else true_ns):
        if order.admit(stamp_ns) is not Arrival.STALE:  # as the live estimator drops them
            estimate = BodyEstimate(stamp_ns, None, replace(SENSOR, cx=float(number)))
            messages.append(("/estimate", true_ns[number] + (80 + 9 * (number % 3)) * MS, write.estimate(estimate)))
    estimates = open_bag(bag_of(tmp_path, messages)).estimates()
    assert len(estimates) >= 45
    assert [each.stamp_ns for each in estimates] == [true_ns[int(each.camera.cx)] for each in estimates]


@pytest.mark.parametrize("wild", [np.nan, np.inf, 1e30])
def test_wild_distortion_is_refused(wild):
    with pytest.raises(BioTuchError, match="coefficients"):
        read_camera_info(info(d=np.full(5, wild)))
