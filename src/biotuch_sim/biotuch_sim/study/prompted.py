"""How the simulated participant follows a protocol."""

from collections.abc import Sequence

from biotuch_core.messages import read_prompt
from biotuch_core.records import HANDS, NS_PER_S, Prompt
from biotuch_io.bags.bag import PROMPT, Bag

from biotuch_sim.gestures import GESTURES
from biotuch_sim.script import Script
from biotuch_sim.settings import SimSettings


def gestures_for(prompts: Sequence[Prompt]) -> str:
    """The value of the setting `gestures` that has one for each prompt, with its leading hand."""
    return ",".join(map(_gesture_for, prompts))


def _gesture_for(prompt: Prompt) -> str:
    """The one that the prompt names. For a name that is not ours, the one whose contacts are most like the prompt's."""
    own_name = prompt.gesture.lower().replace(" ", "_")
    names = [own_name] if own_name in GESTURES else GESTURES
    hands = (prompt.number % 2, 1 - prompt.number % 2)  # they take turns where either will do
    choices = [(name, hand) for name in names for hand in hands]
    name, hand = max(choices, key=lambda choice: _likeness(prompt, *choice))
    return f"{name}:{HANDS[hand]}"


def _likeness(prompt: Prompt, name: str, hand: int) -> tuple[int, bool]:
    """How many hands do as the prompt expects, and then whether the category is the same."""
    gesture = GESTURES[name]
    touched: list[set[str]] = [set(), set()]
    for side, reach in gesture.reaches(hand).items():
        if not reach.gap_m:
            touched[side].add(reach.site.region)
            if "hand" in (reach.site.region, *(region for _, region in reach.also)):
                touched[side].add("hand")
                touched[1 - side].add("hand")
    expected = (prompt.expected.left, prompt.expected.right)
    agreeing = sum(regions is None or set(regions) == found for regions, found in zip(expected, touched, strict=True))
    return agreeing, gesture.category == prompt.category


def recorded_script(bag: Bag) -> Script:
    """The script that the participant of a simulated bag performed, with the prompts that it holds."""
    script = Script(SimSettings.from_own(bag.settings), bool(bag.settings.get("is_prompted")))
    for prompt in dict.fromkeys(map(read_prompt, bag.messages(PROMPT))):
        script.cue(prompt.number, (prompt.stamp_ns - bag.settings["start_ns"]) / NS_PER_S)
    return script
