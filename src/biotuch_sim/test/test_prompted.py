import numpy as np
from biotuch_core.records import HANDS, Expected, Prompt
from biotuch_io.protocol_file import read_protocol
from biotuch_sim.gestures import CATEGORIES
from biotuch_sim.script import Script
from biotuch_sim.settings import SimSettings
from biotuch_sim.study.prompted import gestures_for


def test_the_standard_protocol_covers_every_category_and_is_performed_as_it_expects():
    prompts = read_protocol("standard")
    assert {prompt.category for prompt in prompts} == set(CATEGORIES)
    for prompt, act in zip(prompts, Script(SimSettings(gestures_for(prompts))).acts, strict=True):
        assert (act.name, act.gesture.category) == (prompt.gesture, prompt.category)
        links = {(link.side, link.region) for link in act.gesture.contacts(act.hand) if link.part == "hand"}
        links |= {("right", "hand")} if ("left", "hand") in links else set()
        expected = {(hand, region) for hand in HANDS for region in getattr(prompt.expected, hand)}
        assert expected <= links
        assert {hand for hand, _ in expected} == {hand for hand, _ in links}


def test_a_gesture_that_is_not_ours_is_acted_by_its_contacts():
    assert gestures_for([Prompt(0, "", 1, "scratch", expected=Expected(("shoulder",), ()))]) == "shoulder:left"


def test_a_prompted_script_rests_until_its_cue_and_finishes_one_gesture_before_the_next():
    script, times_s = Script(SimSettings("nose,chest,chin"), is_prompted=True), np.arange(0, 60, 0.01)
    for number, time_s in ((2, 10.0), (1, 11.0), (3, 11.5), (3, 30.0), (0, 40.0)):
        script.cue(number, time_s)
    begins_s = times_s[1:][np.diff(script.time_in_touch_s(times_s) > 0) & (script.time_in_touch_s(times_s[1:]) > 0)]
    assert script.act_index(begins_s).tolist() == [1, 2, 2]
    assert 11 < begins_s[0] < 12.5
    assert 31 < begins_s[2] < 32.5
    assert not script.progress(times_s[times_s < 10.4]).any()
    assert np.abs(np.diff(script.progress(times_s))).max() < 0.05
