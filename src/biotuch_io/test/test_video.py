import contextlib
import struct
import wave

import av
import numpy as np
import pytest
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Frame
from biotuch_io.importers.inputs import Input, open_input
from biotuch_io.settings import InputSettings
from biotuch_io.video import Video, VideoWriter, container, read_video
from hypothesis import given, settings
from hypothesis import strategies as st

from biotuch_io import frame_limit

MS = 1_000_000


def write(path, stamps_ms, size=(48, 64)):
    rgb = np.zeros((*size, 3), np.uint8)
    rgb[:16, :16, 0] = 255
    with VideoWriter(path) as writer:
        for stamp_ms in stamps_ms:
            writer.write(Frame(stamp_ms * MS, rgb))
    return path


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.integers(5, 300), min_size=1, max_size=12), st.sampled_from(["a.mp4", "a.mkv"]))
def test_variable_frame_times_survive_and_count_from_the_first(tmp_path_factory, steps_ms, name):
    stamps_ms = np.cumsum(steps_ms).tolist()
    frames = read_video(write(tmp_path_factory.mktemp("video") / name, stamps_ms))
    assert [frame.stamp_ns for frame in frames] == [(stamp - stamps_ms[0]) * MS for stamp in stamps_ms]


def test_duration_includes_the_last_frame(tmp_path):
    assert Video(write(tmp_path / "a.mp4", range(0, 1000, 40))).duration_s == pytest.approx(1.0)


def film(path, fps=30, count=40, codec="libx264", options=None, **muxing):
    """Frame n has a grey band of 5 n, over noise that makes the frames alike in size."""
    random = np.random.default_rng(0)
    with av.open(str(path), "w", options=muxing) as file:
        stream = file.add_stream(codec, fps, options or {"bf": "3", "b_strategy": "0", "g": "10", "sc_threshold": "0"})
        stream.cctx.width, stream.cctx.height = 64, 48
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.cctx.bit_rate = 2_000_000
        for number in range(count):
            rgb = random.integers(100, 140, (48, 64, 3), np.uint8)
            rgb[:16] = 5 * number
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        file.mux(stream.encode(None))
    return path


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = film(tmp_path / "a.avi")
    data = path.read_bytes()
    assert b"Lavf" in data
    path.write_bytes(data.replace(b"Lavf", "Café".encode("latin-1")))
    assert len(list(Video(path).frames())) == 40


def shown(frame):
    return round(frame.rgb[:8].mean() / 5)


@pytest.mark.parametrize("fps", [24, 30, 60])
@pytest.mark.parametrize(
    ("name", "codec"),
    [(f"a.{kind}", "libx264") for kind in ("h264", "avi", "ts", "mp4", "mkv", "flv")] + [("a.avi", "mpeg4")],
)
def test_reordered_frames_have_their_own_times_in_any_container(tmp_path, caplog, name, codec, fps):
    video = Video(film(tmp_path / name, fps, codec=codec))
    frames = list(video.frames())
    assert [shown(frame) for frame in frames] == [video.number_of(frame.stamp_ns) for frame in frames] == [*range(40)]
    np.testing.assert_allclose([frame.stamp_ns / 1e9 for frame in frames], np.arange(40) / fps, atol=1e-3)
    assert video.fps == pytest.approx(fps)
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.h264", "a.avi", "a.ts", "a.mp4", "a.mkv"])
def test_a_second_pass_gives_the_same_frames(tmp_path, name):
    video = Video(film(tmp_path / name))
    first, second = ([(frame.stamp_ns, frame.rgb.tobytes()) for frame in video.frames()] for _ in range(2))
    assert first == second


def test_a_copy_that_stamps_frames_in_decoding_order_is_put_right(tmp_path):
    with av.open(str(film(tmp_path / "a.avi"))) as source, av.open(str(tmp_path / "a.mp4"), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream, packet.pts = stream, packet.dts
                copy.mux(packet)
    stamps_s = [frame.stamp_ns / 1e9 for frame in read_video(tmp_path / "a.mp4")]
    np.testing.assert_allclose(stamps_s, np.arange(40) / 30, atol=1e-3)


def test_a_given_rate_is_for_raw_streams_only(tmp_path, caplog):
    assert list(Video(film(tmp_path / "a.h264"), 50).frames())[-1].stamp_ns == 39 * 20 * MS
    assert open_input(Input(tmp_path / "a.h264"), None, InputSettings(fps=50), 0).fps == 50
    assert not caplog.text
    assert open_input(Input(film(tmp_path / "a.mp4")), None, InputSettings(fps=50), 0).fps == 30
    assert "--fps 50 is not used" in caplog.text


def test_a_raw_stream_that_states_no_rate_asks_for_one(tmp_path):
    path = film(tmp_path / "a.mjpeg", codec="mjpeg", options={"g": "1"})
    with pytest.raises(BioTuchError, match="--fps"):
        Video(path)
    assert Video(path, 20).duration_s == pytest.approx(2)


@pytest.mark.parametrize(("name", "muxing"), [("a.mkv", {}), ("a.avi", {}), ("a.mp4", {"movflags": "faststart"})])
def test_a_cut_file_gives_its_start_and_says_so_once(tmp_path, caplog, name, muxing):
    path = film(tmp_path / name, **muxing)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    video = Video(path)
    for _ in range(2):
        assert [shown(frame) for frame in video.frames()][:15] == [*range(15)]
    assert caplog.text.count("is cut short") == 1


@pytest.mark.parametrize("hit", [0, 13, 22])
def test_frames_after_damage_keep_their_times_and_numbers(tmp_path, caplog, hit):
    path = film(tmp_path / "a.mp4")
    with av.open(str(path)) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][hit]
    data = path.read_bytes()
    path.write_bytes(data[:start] + bytes(size) + data[start + size :])
    video = Video(path)
    frames = list(video.frames())
    assert 30 <= len(frames) < 40
    for frame in frames[-10:]:
        assert shown(frame) == video.number_of(frame.stamp_ns) == round(frame.stamp_ns * 30 / 1e9)
    assert "is damaged" in caplog.text


@given(st.sampled_from(["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264"]), st.floats(0, 1), st.binary(max_size=300))
def test_any_damage_gives_rising_stamps_or_a_refusal(tmp_path, name, share, junk):
    whole = tmp_path / f"whole_{name}"
    data = (whole if whole.exists() else film(whole, count=12)).read_bytes()
    at = round(share * len(data))
    (tmp_path / name).write_bytes(data[:at] + junk + data[at + len(junk) :])
    with contextlib.suppress(BioTuchError):
        assert (np.diff([frame.stamp_ns for frame in read_video(tmp_path / name)]) > 0).all()


@pytest.mark.parametrize(("module", "limit"), [(frame_limit, "MOST_FRAMES"), (container, "MOST_IMAGE_PIXELS")])
def test_limits_are_named_before_any_frame_is_decoded(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 39)
    with pytest.raises(BioTuchError, match="limit of 39"):
        Video(film(tmp_path / "a.mkv"))


def test_odd_sides_are_padded(tmp_path):
    assert next(read_video(write(tmp_path / "a.mp4", [0], (47, 63)))).rgb.shape == (48, 64, 3)


def with_matrix(path, matrix):
    data, one = path.read_bytes(), 1 << 16
    start = data.index(struct.pack(">9i", one, 0, 0, 0, one, 0, 0, 0, 1 << 30), data.index(b"tkhd"))
    a, b, c, d = (round(one * value) for value in matrix)
    path.write_bytes(data[:start] + struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30) + data[start + 36 :])
    return path


@pytest.mark.parametrize(
    "matrix",
    [(x, 0, 0, y) for x in (1, -1) for y in (1, -1)]
    + [(0, x, y, 0) for x in (1, -1) for y in (1, -1)]
    + [(0.985, 0.174, -0.174, 0.985), (-0.174, 0.985, 0.985, 0.174)],
)
def test_a_point_is_shown_where_the_display_matrix_puts_it(tmp_path, matrix):
    rgb = np.zeros((48, 64, 3), np.uint8)
    rgb[12:20, 8:16] = 255
    with VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write(Frame(0, rgb))
    rgb = next(read_video(with_matrix(tmp_path / "a.mp4", matrix))).rgb
    assert rgb.shape[:2] == ((48, 64) if abs(matrix[0]) > 0.5 else (64, 48))
    from_centre = np.argwhere(rgb[..., 0] > 128).mean(0) - (np.array(rgb.shape[:2]) - 1) / 2
    np.testing.assert_allclose(from_centre[::-1], (-20, -8) @ np.reshape(matrix, (2, 2)), atol=0.5)


@pytest.mark.parametrize("read", [lambda path: list(read_video(path)), Video])
def test_bad_files_are_named(tmp_path, read):
    (tmp_path / "text.mp4").write_text("not a video")
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    for name, cause in [("none.mp4", "not there"), ("text.mp4", "cannot be read"), ("sound.wav", "no video")]:
        with pytest.raises(BioTuchError, match=f"{name}.*{cause}"):
            read(tmp_path / name)


@pytest.mark.parametrize("name", ["missing/a.mp4", "a.nonsense"])
def test_an_unwritable_path_is_named(tmp_path, name):
    with pytest.raises(BioTuchError, match="cannot write video"):
        write(tmp_path / name, [0])


def test_an_interlaced_video_counts_frames(tmp_path, caplog):
    video = Video(film(tmp_path / "a.ts", 25, options={"flags": "+ildct+ilme"}))
    assert video.stamps_ns.tolist() == [frame.stamp_ns for frame in video.frames()] == [*range(0, 1600 * MS, 40 * MS)]
    assert not caplog.text
