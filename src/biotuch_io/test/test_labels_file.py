"""Labels files as people save them, and the cache of estimates."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from biotuch_core.errors import BioTuchError
from biotuch_core.records import REGIONS, Body, BodyEstimate, Camera, Sightings
from biotuch_io.results.estimate_cache import Estimated, load_estimates, save_estimates
from biotuch_io.results.labels_file import Label, Ruling, label_array, labels_in, read_labels, write_labels
from hypothesis import given
from hypothesis import strategies as st

HEADER = "first_frame,last_frame,contact,left,right\n"
regions = st.none() | st.lists(st.sampled_from(REGIONS), min_size=1, max_size=3, unique=True).map(tuple)
notes = st.text("ab =+-@'\",;#é", max_size=8).map(str.strip)
any_label = st.builds(
    Label, st.integers(0, 5000), st.integers(5000, 10**7), st.sampled_from(["touch", "accept"]), regions, regions, notes
)


@given(labels=st.lists(any_label, max_size=4))
def test_any_labels_survive_the_file_and_the_result_and_no_note_is_a_formula(labels, tmp_path):
    write_labels(tmp_path / "labels.csv", labels)
    assert read_labels(tmp_path / "labels.csv") == labels_in(label_array(labels)) == labels
    assert not any(f",{start}" in (tmp_path / "labels.csv").read_text().replace(",'", "") for start in ('"=', '"@'))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "20,1200,touch,face+upper_arm,none\n", "utf-8"),
        (
            "My labels\r\n\r\nFirst Frame;Last frame;Contact;Left;Right\r\n20,0;1.200;Touch;Face + Upper arm;None\r\n",
            "utf-8-sig",
        ),
        (
            "right\tleft\tcontact\tlast_frame\tfirst_frame\nnone\tface+upper_arm\tTOUCH\t1 200\t20.00\n\t\t\t\t\n",
            "utf-16",
        ),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(text, encoding, tmp_path):
    (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
    assert read_labels(tmp_path / "labels.csv") == [Label(20, 1200, Ruling.TOUCH, ("face", "upper_arm"), ())]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9,3,free,,", "before first_frame"),
        ("1.5,3,free,,", "plain digits"),
        ("1.000,2000,free,,", "plain digits"),
        ("-1,3,free,,", "plain digits"),
        ("1,3,tuoch,,", "did you mean 'touch'"),
        ("1,3,touch,fase,", "did you mean 'face'"),
        ("1,3,touch,none,none", "neither hand"),
        ("1,3,free,face,", "names a region"),
    ],
)
def test_a_row_that_could_be_misread_is_refused_with_its_line(row, cause, tmp_path):
    (tmp_path / "labels.csv").write_text(f"{HEADER}\n{row}\n")
    with pytest.raises(BioTuchError, match=f"line 3: .*{cause}"):
        read_labels(tmp_path / "labels.csv")


def test_estimates_of_every_kind_come_back_from_the_cache_exactly(tmp_path):
    random = np.random.default_rng(0).random
    body, camera = Body(random((55, 3)), random(3), random(10)), Camera(640, 480, 500.5, 501, 3, 4, (0.1, 0, 0, 0))
    whole = BodyEstimate(10**18, body, camera, random((67, 3)), 0.06, "hash", True)
    estimates = [
        replace(whole, sightings=Sightings(random((69, 3)), random((7, 5)), random((2, 2)), 0.2)),
        BodyEstimate(10**18 + 1, None, Camera.guess(320, 240)),
        replace(whole, body=Body(np.full((24, 3), np.nan), random(3), random(16))),
        replace(whole, sightings=Sightings(random((69, 3)), random((0, 5)), random((2, 2)))),
    ]
    path = tmp_path / "estimates.npz"
    save_estimates(path, Estimated(estimates, np.arange(4), np.zeros((4, 0)), body.betas, ("damaged",), "key"))
    loaded = load_estimates(path)
    np.testing.assert_equal(list(map(asdict, loaded.estimates)), list(map(asdict, estimates)))
    assert (loaded.warnings, loaded.key) == (("damaged",), "key")
    path.write_bytes(path.read_bytes()[:2000])
    assert load_estimates(path) is None
