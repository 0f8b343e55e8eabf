"""A parameter file is applied whole, as it was typed, or refused."""

import contextlib

import pytest
from biotuch.live.graph import capture_graph
from biotuch_core.errors import BioTuchError
from hypothesis import given
from hypothesis import strategies as st


def section(pattern, *lines):
    return f"{pattern}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


def applied(tmp_path, text, **arguments):
    (tmp_path / "params.yaml").write_text(text)
    graph = capture_graph({"params_file": str(tmp_path / "params.yaml"), **arguments}, tmp_path)
    return {name: value for node in graph.nodes for name, value in node.parameters.items()}


@pytest.mark.parametrize("text", ["010", "1.50", "0x1f", "1e3", "12:30", "2026-03-04", "1_000", "'no'", "'null'"])
def test_text_stays_as_it_was_typed(tmp_path, text):
    assert applied(tmp_path, section("/**", f"record: {text}"))["record"] == text.strip("'")


@pytest.mark.parametrize("text", ["", "~", "null", "''"])
def test_an_empty_name_starts_no_recording(tmp_path, text):
    assert applied(tmp_path, section("/**", f"record: {text}"))["record"] == ""


def test_numbers_are_decimal_and_switches_may_be_yes_or_no(tmp_path):
    values = applied(tmp_path, section("/**", "camera_width: 0640", "loop: yes"))
    assert (values["camera_width"], values["loop"]) == (640, True)


@pytest.mark.parametrize(
    "text",
    [
        section("/**", "camera_width: 800") + section("/**", "camera_offset_s: 0.25"),
        section("/**", "camera_width: 800") + "  ros__parameters:\n    camera_offset_s: 0.25\n",
        section("/**", "<<: {camera_width: 100, camera_offset_s: 0.25}", "camera_width: 800"),
        section("/**", "camera_width: 800", "camera_offset_s: 0.25") + section("/usb_cam", "size: [1, 2]"),
        section("/biotuch/**", "camera_width: 800", "camera_offset_s: 0.25")
        + section("/other/camera", "camera_width: 99"),
    ],
)
def test_repeated_and_merged_sections_all_apply_and_those_of_others_do_not(tmp_path, text):
    values = applied(tmp_path, text)
    assert (values["camera_width"], values["camera_offset_s"]) == (800, 0.25)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (section("/**/refinr", "camera_offset_s: 0.25"), "did you mean 'refiner'"),
        (section("/**/fitter", "camera_offset_s: 0.25"), "unknown node 'fitter'"),
        (section("/biotuc/refiner", "camera_offset_s: 0.25"), "not in /biotuch"),
        (section("/**/refiner", "camera_width: 800"), "unknown parameter 'camera_width'"),
        (section("/**/camera", "camera_width: 900"), "camera_width twice"),
        (section("/**", "duration: 1", "duration: 2"), "duration twice"),
        (section("/**", "duration:"), "duration has no value"),
        (section("/**", "record: no"), "put 'no' in quotes"),
        (section("/**", "record: [a, b]"), "not a list"),
        ("/**:\n  ros_parameters:\n    duration: 1\n", "ros__parameters"),
        ("---\n" + section("/**", "duration: 1"), "single document"),
        ("a: &a {b: *a}", "must hold sections"),
    ],
)
def test_what_would_be_dropped_or_changed_is_refused(tmp_path, more, cause):
    with pytest.raises(BioTuchError, match=cause):
        applied(tmp_path, section("/**/camera", "camera_width: 800") + more)


@given(st.integers(0, 70), st.integers(0, 9), st.text(":-[]{}*&!<'\n /a1", max_size=5))
def test_a_damaged_file_never_crashes(tmp_path, at, removed, inserted):
    text = section("/**/camera", "camera_width: 800", "calibration:")
    with contextlib.suppress(BioTuchError):
        applied(tmp_path, text[:at] + inserted + text[at + removed :])
