"""A simulated session as the bag that the live graph would record, made without ROS."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from heapq import merge
from pathlib import Path
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_core.errors import BioTuchError
from biotuch_core.frame_names import DEFAULT_NAMESPACE
from biotuch_core.messages import CAMERA_FRAME, MessageWriter
from biotuch_core.pixels import JPEG_FORMAT, jpeg_of
from biotuch_core.records import NS_PER_S, Prompt
from biotuch_core.signals import last_stamp_ns, live_blocks
from biotuch_io.bags import bag as bags
from biotuch_io.bags.bag_writer import BagWriter
from biotuch_io.protocol_file import read_protocol
from biotuch_io.settings import StudySettings

from biotuch_sim.impedance import Impedance
from biotuch_sim.mistakes import SimulatedEstimator
from biotuch_sim.participant import Participant
from biotuch_sim.script import Script
from biotuch_sim.settings import SimSettings
from biotuch_sim.studio import Studio
from biotuch_sim.study.prompted import gestures_for

_JPEG_QUALITY = 90
_MESSAGES_A_FLUSH = 500
_TOPICS = {
    bags.PROMPT: "prompt",
    bags.IMPEDANCE: "impedance",
    bags.CAMERA_INFO: "camera_info",
    bags.COMPRESSED_IMAGE: "image_raw/compressed",
    bags.ESTIMATE: "estimate",
}
Timed = tuple[int, str, Any]
"""When a message was received, its type, and the message."""


def write_bag(
    folder: Path, model: BodyModel, settings: SimSettings, study: StudySettings, with_estimates: bool = False
) -> Participant:
    """One pass through the protocol, or else through the settings' gestures, into a folder that must be empty.

    `with_estimates` adds those of `SimulatedEstimator`, so that refining the bag runs no networks.
    """
    if folder.exists() and any(folder.iterdir()):
        raise BioTuchError(f"'{folder}' already exists, and is not empty: choose another folder")
    prompts = read_protocol(study.protocol, study.participant) if study.protocol else []
    if prompts:
        settings = replace(settings, gestures=gestures_for(prompts))
    participant, start_ns = Participant(model, settings), time.time_ns()
    write = MessageWriter(bags.typestore().types.__getitem__)
    shown = [Prompt(start_ns, study.participant, count=len(prompts)), *_timed(prompts, participant.script, start_ns)]
    messages = merge(
        [(prompt.stamp_ns, bags.PROMPT, write.prompt(prompt)) for prompt in shown],
        _signal(participant.script, settings, start_ns, write),
        _film(participant, settings, start_ns, write, with_estimates),
        key=lambda timed: timed[0],
    )
    made_with = {"simulated": True, "start_ns": start_ns, "body_model_name": model.name, "body_model_hash": model.hash}
    folder.mkdir(parents=True, exist_ok=True)
    bag = BagWriter(folder, asdict(settings) | asdict(study) | made_with)
    for count, (received_ns, kind, message) in enumerate(messages, 1):
        data = bytes(bags.typestore().serialize_cdr(message, kind))
        bag.write(f"/{DEFAULT_NAMESPACE}/{_TOPICS[kind]}", kind, received_ns, data)
        if count % _MESSAGES_A_FLUSH == 0:
            bag.flush()
    bag.close()
    return participant


def _timed(prompts: Sequence[Prompt], script: Script, start_ns: int) -> Iterator[Prompt]:
    """Each prompt comes as the gesture before it ends."""
    for index, prompt in enumerate(prompts):
        yield replace(prompt, stamp_ns=start_ns + round(script.cue_s(index) * NS_PER_S))


def _signal(script: Script, settings: SimSettings, start_ns: int, write: MessageWriter) -> Iterator[Timed]:
    impedance = Impedance(script, settings)
    total, at_once = int(script.duration_s * impedance.rate_hz), round(impedance.rate_hz)
    for first in range(0, total, at_once):
        for block in live_blocks(impedance.block(first, min(at_once, total - first), start_ns)):
            yield last_stamp_ns(block), bags.IMPEDANCE, write.impedance(block)


def _film(
    participant: Participant, settings: SimSettings, start_ns: int, write: MessageWriter, with_estimates: bool
) -> Iterator[Timed]:
    studio = Studio(participant.model, participant.camera, settings)
    estimator = SimulatedEstimator(participant.model, participant.camera, settings.seed)
    compressed_image = bags.typestore().types[bags.COMPRESSED_IMAGE]
    for number in range(int(participant.script.duration_s * settings.image_rate_hz)):
        time_s = number / settings.image_rate_hz
        body, elapsed_ns = participant.body_at(time_s), round(time_s * NS_PER_S)
        stamp_ns = start_ns + elapsed_ns
        jpeg = np.frombuffer(jpeg_of(studio.photograph(body), _JPEG_QUALITY), np.uint8)
        yield stamp_ns, bags.CAMERA_INFO, write.camera_info(participant.camera, stamp_ns)
        yield stamp_ns, bags.COMPRESSED_IMAGE, compressed_image(write.header(stamp_ns, CAMERA_FRAME), JPEG_FORMAT, jpeg)
        if with_estimates:
            estimate = replace(estimator.estimate(elapsed_ns, body), stamp_ns=stamp_ns)
            yield stamp_ns, bags.ESTIMATE, write.estimate(estimate)
