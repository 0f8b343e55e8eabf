import csv
import io

import pytest
from biotuch_core.errors import BioTuchError
from biotuch_core.prompts import read_regions, regions_text
from biotuch_core.records import REGIONS, Expected
from biotuch_io.protocol_file import read_protocol
from hypothesis import given
from hypothesis import strategies as st

HEADER = "gesture,category,left,right,prompt\n"
CLEAN = HEADER + 'nose,head,none,face,"Touch your nose, café"\nhug,two,upper_arm+torso,,\n'


def read(folder, data):
    (folder / "protocol.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return read_protocol(str(folder / "protocol.csv"), "P07")


def test_each_row_is_a_prompt(tmp_path):
    nose, hug = read(tmp_path, CLEAN)
    assert (nose.participant, nose.number, nose.count, nose.gesture, nose.category) == ("P07", 1, 2, "nose", "head")
    assert (nose.text, nose.expected) == ("Touch your nose, café", Expected((), ("face",)))
    assert (hug.number, hug.text, hug.expected) == (2, "hug", Expected(("upper_arm", "torso"), None))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        "Pilot study, day 1\n\n" + CLEAN.replace("hug,", ",,,,\n# seated from here\nhug,"),
        "sep=;\nNo.;Gesture;Category;Left hand;Right hand;Instruction\n"
        "1;nose;Head;None;FACE;Touch your nose, café\n2; hug ;two;Upper arm + torso",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_prompts(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("", "no row names the columns"),
        (HEADER, "has 0 prompts"),
        (HEADER + "nose,head,none,nose,x", "line 2: unknown region 'nose'"),
        (HEADER + "\nnose,head,none+face,,x", "line 3: .* joins none"),
        (HEADER + ",head,,,x", "names no gesture"),
        (HEADER + "nose,head,,,Touch it, gently", "line 2 has more cells"),
        (HEADER + 'nose,head,,,"Touch it\nchin,head,,,x\n', "line 2: .*quotation mark"),
        ("gesture,rigth\nnose,face", "'rigth' and none named 'right'"),
        ("gesture,left,Left\nnose,face,face", "two columns"),
        ("gesture\n" + "nose\n" * 2001, "from 1 to 2000"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_mistake_is_named(tmp_path, saved, cause):
    with pytest.raises(BioTuchError, match=cause):
        read(tmp_path, saved)


@given(st.lists(st.from_regex(r'[a-z][a-z,;"|é#]{0,8}', fullmatch=True), min_size=1), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path, texts, delimiter):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("gesture", "prompt"), *(("nose", text) for text in texts)])
    assert [prompt.text for prompt in read(tmp_path, saved.getvalue())] == texts


@given(st.binary(max_size=80))
def test_any_bytes_give_prompts_or_one_line(tmp_path, tail):
    try:
        assert read(tmp_path, CLEAN.encode() + tail)[0].gesture == "nose"
    except BioTuchError as error:
        assert str(error).startswith("protocol '")


@given(st.none() | st.lists(st.sampled_from(REGIONS), unique=True).map(tuple))
def test_regions_survive_being_written(regions):
    assert read_regions(regions_text(regions)) == regions
