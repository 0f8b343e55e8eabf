import pytest
from biotuch_io.bags.bag import COMPRESSED_IMAGE, CONTACT, IMPEDANCE, NOTE
from biotuch_recorder.holdings import Holdings


@pytest.mark.parametrize(
    ("counts", "needs_signal", "words", "lack", "is_kept"),
    [
        ({CONTACT: 500}, True, "nothing", "the take is empty", False),
        ({NOTE: 1}, True, "1 note", "the take is empty", True),
        ({IMPEDANCE: 9}, True, "the signal", "the take has no images", True),
        ({COMPRESSED_IMAGE: 1200}, True, "1,200 images", "the take has no signal", True),
        ({COMPRESSED_IMAGE: 1}, False, "1 image", "", True),
    ],
)
def test_a_take_says_what_it_holds_and_lacks(counts, needs_signal, words, lack, is_kept):
    holdings = Holdings(counts, needs_signal)
    assert (str(holdings), holdings.lack.partition(":")[0], holdings.is_worth_keeping) == (words, lack, is_kept)
