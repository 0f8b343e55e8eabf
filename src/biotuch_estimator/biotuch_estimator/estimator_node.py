"""The estimator's node: images in, body estimates out. Images that it has no time for are counted."""

import dataclasses
import time
from typing import Any

import numpy as np
from biotuch_body.settings import BodyModelSettings
from biotuch_core.camera_info import is_rectified, read_camera_info
from biotuch_core.live.priority import Niceness, give_way
from biotuch_core.messages import CAMERA_FRAME, stamp_of
from biotuch_core.records import NS_PER_S, Camera, Frame
from biotuch_core.ros import topics
from biotuch_core.ros.images import ImageListener, ImageStamps, read_frame
from biotuch_core.ros.node import BioTuchNode, run_node
from biotuch_core.ros.parameters import declare_settings
from biotuch_core.ros.topics import write

from biotuch_estimator.pace import Pace
from biotuch_estimator.settings import EstimatorSettings, EstimatorWiring


class EstimatorNode(BioTuchNode):
    def __init__(self) -> None:
        super().__init__("estimator", "estimates")
        # These take a second to load, which DDS can now spend on discovery.
        from biotuch_body.model import load_body_model

        from biotuch_estimator.estimator import Estimator
        from biotuch_estimator.fitting.fit import compile_kernels

        model = load_body_model(declare_settings(self, BodyModelSettings).body_model or None)
        self._estimator = Estimator(model, declare_settings(self, EstimatorSettings))
        compile_kernels(model)
        self._estimator.step(Frame(0, np.zeros((48, 64, 3), np.uint8)), Camera.guess(64, 48))  # the first is slow
        self._simulated = declare_settings(self, EstimatorWiring).simulated
        self._stamps = ImageStamps(self)
        self._is_rectified = is_rectified(self.resolve_topic_name(topics.IMAGE.name))
        self._camera: Camera | None = None
        self._waiting: list[Any] = []
        self._pace = Pace()
        self._skipped = 0
        self._sees_someone = True
        self._estimates = self.publisher(topics.ESTIMATE)
        self.listen(topics.CAMERA_INFO, self._take_info, steady=False)
        self._images = ImageListener(self, self._take_image, newest_only=False)
        give_way(Niceness.ESTIMATOR)

    def problem(self) -> str:
        seen = self._sees_someone
        self._sees_someone = True
        if seen:
            return ""
        roster = self._estimator.roster
        if not roster.in_view:
            return "nobody is in view"
        if roster.wearer is None:
            return f"person is {roster.from_left}, which is more than the {roster.in_view} in view"
        return "somebody is in view, but not the person who was being followed: for a new wearer, start again"

    def figures(self) -> dict[str, str]:
        is_calibrated = bool(self._camera and self._camera.calibrated)
        return {"calibrated": str(is_calibrated), "people": str(self._estimator.roster.in_view)}

    def _take_info(self, message: Any) -> None:
        self._camera = read_camera_info(message, self._is_rectified)

    def _take_image(self, message: Any) -> None:
        """The first call gathers the images that wait behind its own. Those that are stale give way to the newest."""
        self._waiting.append(message)
        if len(self._waiting) > 1:
            return
        self._images.listener.take_waiting()
        waiting, self._waiting = self._waiting, []
        for image in waiting:
            deadline_s, is_stale = self._pace.allowance(stamp_of(image) / NS_PER_S / self.rate, time.perf_counter())
            if is_stale and image is not waiting[-1]:
                self._skipped += 1
            else:
                self._estimate(image, deadline_s)

    def _estimate(self, message: Any, deadline_s: float) -> None:
        frame = self._stamps.admit(read_frame(message))
        self._skipped += frame is None
        self.meter.dropped = self._images.missed + self._skipped
        if frame is None:
            return
        estimate = self._estimator.step(frame, self._camera_for(frame), deadline_s)
        estimate = dataclasses.replace(estimate, simulated=self._simulated)
        self._estimates.publish(write.estimate(estimate, message.header.frame_id or CAMERA_FRAME))
        self._sees_someone = estimate.body is not None
        self.meter.add()

    def _camera_for(self, frame: Frame) -> Camera:
        height, width = frame.rgb.shape[:2]
        return self._camera.resized(width, height) if self._camera else Camera.guess(width, height)


def main() -> int:
    return run_node(EstimatorNode)
