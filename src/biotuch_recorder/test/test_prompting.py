import pytest
from biotuch_core.errors import BioTuchError
from biotuch_core.records import Prompt
from biotuch_recorder.prompting import Prompter

PROMPTS = [Prompt(0, "P07", number, count=2) for number in (1, 2)]


def test_only_a_redo_replaces_an_attempt_and_a_restart_keeps_the_place():
    prompter, shown = Prompter(PROMPTS, "P07", 0), []
    for now_ns, move in enumerate(["next", "redo", "next", "back", "next", "next"], 1):
        getattr(prompter, move)(now_ns)
        shown.append((prompter.prompt.stamp_ns, prompter.prompt.number, prompter.prompt.is_redo))
        restarted = Prompter(PROMPTS, "P07", 99)
        restarted.restore(prompter.saved())
        assert restarted.prompt == prompter.prompt
    assert shown == [(1, 1, False), (2, 1, True), (3, 2, False), (4, 1, False), (5, 2, False), (6, 0, False)]
    assert (prompter.is_finished, prompter.prompt.participant) == (True, "P07")


@pytest.mark.parametrize("move", ["next", "redo", "back"])
def test_with_a_participant_alone_there_is_nowhere_to_go(move):
    prompter = Prompter([], "P07", 5)
    with pytest.raises(BioTuchError):
        getattr(prompter, move)(6)
    assert prompter.prompt == Prompt(5, "P07")
