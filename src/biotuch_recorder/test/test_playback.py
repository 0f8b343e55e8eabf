import numpy as np
from biotuch_core.messages import MessageWriter
from biotuch_core.records import NS_PER_S, Contact, ContactState, ImpedanceBlock, Prompt
from biotuch_io.bags.bag import CONTACT, IMPEDANCE, PROMPT, Bag, typestore
from biotuch_io.bags.bag_writer import BagWriter
from biotuch_recorder.playback import TUNING, Playback


def test_a_replay_spans_the_inputs_alone_and_begins_with_the_prompt_that_held(tmp_path):
    write, bag = MessageWriter(typestore().types.__getitem__), BagWriter(tmp_path, {})
    messages = [(time_s, PROMPT, write.prompt(Prompt(time_s * NS_PER_S, "P07", time_s))) for time_s in (1, 2)]
    for time_s in (100, 101):
        messages.append((time_s, IMPEDANCE, write.impedance(ImpedanceBlock(time_s * NS_PER_S, 1e6, np.ones(10)))))
    messages.append((103, CONTACT, write.contact(ContactState(103 * NS_PER_S, Contact.UNKNOWN))))
    for time_s, kind, message in messages:
        bag.write(f"/{kind}", kind, time_s * NS_PER_S, bytes(typestore().serialize_cdr(message, kind)))
    bag.close()
    playback = Playback(Bag(tmp_path), with_estimates=False)
    (_, _, prompt), *blocks = playback.one_pass(playback.start_ns, playback.start_ns)
    assert (playback.start_ns, playback.period_ns) == (100 * NS_PER_S, NS_PER_S + TUNING.pause_ns)
    assert (typestore().deserialize_cdr(prompt, PROMPT).number, len(blocks)) == (2, 2)
