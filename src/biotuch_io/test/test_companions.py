"""Which files go with an input, and which number in a name is its frame."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from biotuch_core.errors import BioTuchError
from biotuch_io.importers.inputs import Input, open_input
from biotuch_io.importers.numbered import numbered_files
from biotuch_io.settings import InputSettings
from hypothesis import given
from hypothesis import strategies as st


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        signal = f"# {name}\ntime_s,z\n" + "".join(f"{row / 100},800\n" for row in range(50))
        (root / name).write_text(f"[{len(name)}]" if name.endswith(".json") else signal)


@pytest.mark.parametrize("suffix", [".csv", ".CSV", ".json", ".npz", ".yaml"])
@pytest.mark.parametrize(
    ("given", "stem"), [("p1/take2.mp4", "p1/take2"), ("p1", "p1/take2"), ("p1", "p1/p1"), ("p1", "p1")]
)
def test_one_rule_finds_companions_for_files_and_folders(tmp_path, given, stem, suffix):
    make(tmp_path, "p1/take2.mp4", "p1/other.csv", stem + suffix)
    found = Input(tmp_path / given).with_companions()
    wanted = {".json": "contacts", ".yaml": "camera"}.get(suffix, "impedance")
    assert found == Input(tmp_path / given, **{wanted: tmp_path / (stem + suffix)})


@pytest.mark.parametrize(
    ("given", "rivals"),
    [
        ("p1/take.mp4", ["p1/take.json", "p1/take.csv"]),
        ("p1/take.mp4", ["p1/take.csv", "p1/take.txt"]),
        ("p1/take.mp4", ["p1/take.yaml", "p1/take.yml"]),
        ("p1", ["p1/contact.json", "p1/impedance.csv"]),
        ("p1", ["p1/take.csv", "p1.csv"]),
    ],
)
def test_rivals_are_both_named_until_the_user_chooses(tmp_path, given, rivals):
    make(tmp_path, "p1/take.mp4", *rivals)
    with pytest.raises(BioTuchError, match=f"{rivals[0]}' and '.*{rivals[1]}' could both"):
        Input(tmp_path / given).with_companions()
    chosen = Input(tmp_path / given, impedance=tmp_path / rivals[1], camera=tmp_path / rivals[0])
    assert chosen.with_companions() == chosen


def test_notes_metadata_and_copies_are_no_rivals(tmp_path):
    make(tmp_path, "take.mp4", "take.csv")
    (tmp_path / "take.txt").write_text("Participant 12\nleft strap loose\n")
    (tmp_path / "take.json").write_text('{"iso": 400}')
    (tmp_path / "take.tsv").write_bytes((tmp_path / "take.csv").read_bytes())
    assert Input(tmp_path / "take.mp4").with_companions().impedance == tmp_path / "take.csv"


def numbers_in(folder, names):
    for name in names:
        (folder / name).touch()
    return {number: [Path(path).name for path in paths] for number, paths in numbered_files(folder, (".jpg",)).items()}


@given(
    st.sampled_from(["{}", "{:05}", "cam0_{:04}", "2026-03-04_take2_{:06}_left", "{:05}_0", "{:06}.png_v2_896"]),
    st.sets(st.integers(0, 3000), min_size=3, max_size=12),
    st.sampled_from([[], ["20260304.jpg"], ["IMG_2031.jpg"], ["._0001.jpg", "cover.jpg"]]),
)
def test_the_number_that_changes_is_the_frame_and_a_stray_is_left_out(tmp_path_factory, form, frames, strays):
    names = {frame: [f"{form.format(frame)}.jpg"] for frame in sorted(frames)}
    found = numbers_in(tmp_path_factory.mktemp("frames"), [*(name for (name,) in names.values()), *strays])
    assert list(found.items()) == list(names.items())


@pytest.mark.parametrize("form", ["cam{}_{:04}.jpg", "20260304_14020{}_{:03}.jpg"])
def test_names_that_count_with_two_numbers_are_refused(tmp_path, form):
    with pytest.raises(BioTuchError, match=r"several numbers|both frame"):
        numbers_in(tmp_path, [form.format(outer, 100 * inner) for outer in range(2) for inner in range(5)])
        open_input(Input(tmp_path), None, InputSettings(), 0)


@pytest.mark.parametrize("form", ["{s}.{ms:03}", "{s}{ms:03}", "left_{s}{ms:03}000000"])
def test_frames_named_by_unix_time_have_those_times_and_count_from_zero(tmp_path, form):
    times_ms = [950, 983, 1017, 1100]
    for time_ms in times_ms:
        name = form.format(s=1772632921 + time_ms // 1000, ms=time_ms % 1000)
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.zeros((4, 4, 3), np.uint8))
    source = open_input(Input(tmp_path), None, InputSettings(), 0)
    stamps_ns = [frame.stamp_ns for frame in source.frames()]
    assert stamps_ns == [(time_ms - 950) * 10**6 for time_ms in times_ms]
    assert list(map(source.frame_number, stamps_ns)) == [0, 1, 2, 3]


def test_names_with_no_common_pattern_go_by_their_first_number(tmp_path):
    assert list(numbers_in(tmp_path, ["f1_a98765.jpg", "f2_7c3.jpg", "f3_bb1234x.jpg"])) == [1, 2, 3]
