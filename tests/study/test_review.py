"""`biotuch review`: in a browser, and its tabs and its saving without one."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from biotuch.study.review.desk import Desk
from biotuch.study.review.film import Film
from biotuch.study.review.tab import Tab
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Frame
from biotuch_io.results.labels_file import read_labels
from biotuch_io.results.pictures import Painter
from biotuch_io.results.result import load_result
from biotuch_io.video import VideoWriter, read_video
from biotuch_io.video.seeking import SeekingVideo
from browser import open_view, wait_for_text

import biotuch

KILLED_IN_MID_SAVE = """
import os, pathlib, signal, sys
from biotuch.study.review.desk import Desk
from biotuch.study.review.tab import Tab

def replace(unfinished, path, replace=pathlib.Path.replace, saves=[]):
    saves.append(path.name)
    if saves.count("labels.csv") == 2:
        unfinished.write_text("first_frame,la")
        os.kill(os.getpid(), signal.SIGKILL)
    if path.name != "poses.npz":
        replace(unfinished, path)

pathlib.Path.replace = replace
tab = Tab(Desk(pathlib.Path(sys.argv[1]), ""))
for action in ("select 0 a", "exclude", "select 1000 a", "exclude"):
    tab.act(action)
"""


def touches(folder):
    return biotuch.load(folder).touches[["first_frame", "last_frame", "hand", "region", "review"]].to_numpy().tolist()


def acted(tab, *actions):
    for action in actions:
        tab.act(action)
    return tab


def test_a_region_a_start_and_an_exclusion_made_in_a_browser_reach_the_result_and_the_export(out):
    cheek, chest, nose = (touch[:2] for touch in touches(out / "a"))
    words = [sys.executable, "-m", "biotuch", "review", out, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[2]
            with open_view(url) as page:
                page.set_viewport_size({"width": 1200, "height": 720})
                page.wait_for_selector("#list")
                wait_for_text(page, "#list", "right hand on the torso")
                page.locator(f'[data-action="select {cheek[0]} a"]').click(force=True)
                page.locator('[data-action="region neck right"]').click(force=True)
                page.evaluate("action => reviewActions(action)", f"select {chest[0]} a")
                for key in ("Home", "ArrowRight", "ArrowRight", "i"):
                    page.keyboard.press(key)
                page.evaluate("action => reviewActions(action)", f"select {nose[0]} a")
                page.keyboard.press("x")
                wait_for_text(page, "#remark", "Saved: excluded")
                page.reload()
                page.wait_for_selector("#list")
                for words in ("right hand on the neck", f"a, {chest[0] + 2} to {chest[1]}, corrected", "1 excluded"):
                    wait_for_text(page, "#list", words)
                assert all(address.startswith((url, "data:", "blob:")) for address in page.requests)
        finally:
            server.terminate()
    assert server.returncode == 0

    (exported,) = biotuch.export(out / "a", "bedlam")
    result, data = np.load(out / "a/poses.npz"), np.load(exported / "train.npz")
    for file in (result, data):
        assert file["frame"][file["touched"][:, 1] == "neck"].tolist() == list(range(cheek[0], cheek[1] + 1))
        assert file["frame"][file["touched"][:, 1] == "torso"].tolist() == list(range(chest[0] + 2, chest[1] + 1))
    assert set(result["status"][nose[0] : nose[1] + 1]) == {"excluded"}
    assert not set(data["frame"]) & set(range(nose[0], nose[1] + 1))
    assert "neck" in (out / "touches.csv").read_text()


def test_each_decision_does_what_it_says_and_can_be_undone_after_a_restart(out):
    before = touches(out / "b")
    ((first, last, *_),) = before
    with closing(Desk(out / "b", "")) as desk:
        tab = acted(Tab(desk), "accept")
        assert touches(out / "b") == [[first, last, "right", "face", "accepted"]]
        acted(tab, "jump end", "step -2", "end", "swap")
        assert read_labels(out / "b/labels.csv")[-1].cells[:5] == (str(first), str(last - 2), "touch", "face", "none")
        acted(tab, "undo", "exclude", "accept")
        assert touches(out / "b") == [[first, last - 2, "right", "face", "corrected"]]
        with pytest.raises(BioTuchError, match="cannot end before it starts"):
            acted(tab, "jump start", "step -1", "end")
        acted(tab, "clear")
        assert touches(out / "b") == []
        acted(tab, "jump start", "add", "region face right")
        assert touches(out / "b") == [[first, first + 2, "right", "face", "corrected"]]
    with closing(Desk(out / "b", "")) as desk:
        acted(Tab(desk), *["undo"] * 7)
    assert (touches(out / "b"), read_labels(out / "b/labels.csv")) == (before, [])


def test_tabs_of_one_server_and_of_another_lose_none_of_each_others_decisions(out):
    cheek, chest, nose = (touch[0] for touch in touches(out / "a"))
    with closing(Desk(out, "")) as one, closing(Desk(out, "")) as other, ThreadPoolExecutor(1) as pool:
        first, second, third = Tab(one), Tab(one), Tab(other)
        acted(second, f"select {chest} a")
        elsewhere = pool.submit(acted, third, f"select {nose} a", *["accept", f"select {nose} a"] * 5)
        acted(first, f"select {cheek} a", "exclude")
        acted(second, "accept", f"select {chest} a", "exclude")
        acted(first, "undo")
        elsewhere.result()
    notes = [label.note.partition(": ")[2] for label in read_labels(out / "a/labels.csv")]
    assert sorted(notes) == [*["accepted"] * 6, "excluded"]
    assert [(touch[0], touch[-1]) for touch in touches(out / "a")] == [(cheek, ""), (nose, "accepted")]


def test_a_kill_in_mid_save_loses_no_decision_that_was_made(out):
    _, *others = touches(out / "a")
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_MID_SAVE, out], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert "excluded" not in load_result(out / "a").status
    assert touches(out / "a") == others
    with closing(Desk(out, "")) as desk:
        assert [entry.state for entry in desk.entries].count("excluded") == 1
    assert "excluded" in load_result(out / "a").status


def test_a_damaged_take_or_one_without_its_estimates_spoils_no_other(out):
    (out / "c/poses.npz").write_bytes(b"PK")
    (out / "b/estimates.npz").unlink()
    with closing(Desk(out, "")) as desk:
        assert "damaged" in desk.problems["c"]
        with pytest.raises(BioTuchError, match="refine it again"):
            acted(Tab(desk), "select 0 b", "exclude")
    assert not (out / "b/labels.csv").exists()


def test_a_frame_that_is_jumped_to_is_the_one_that_reading_in_order_gives(study, tmp_path):
    result = biotuch.load(study / "out/a")
    painter, frames = Painter(result, result.model), list(result.images())
    film = Film(result, painter)
    for row in (100, 101, 95, 3, 60, len(frames) - 1, 0):
        np.testing.assert_array_equal(film.photo(row), painter.photo(frames[row].rgb, painter.zoomed(row, (420, 420))))
    with VideoWriter(tmp_path / "long.mp4") as video:
        for number in range(600):
            video.write(Frame(number * 10**9 // 30, np.roll(frames[0].rgb[::5, ::5], number, 1)))
    in_order, seeking = list(read_video(tmp_path / "long.mp4")), SeekingVideo(tmp_path / "long.mp4", 0)
    for wanted in (in_order[520], in_order[7]):
        found = next(seeking.frames_from(wanted.stamp_ns))
        assert (found.stamp_ns, found.rgb.tobytes()) == (wanted.stamp_ns, wanted.rgb.tobytes())
