"""Bodies as markers, vertices and tf frames. Each is built only while someone listens."""

from functools import cache
from typing import Any

import numpy as np
from biotuch_body.model import BodyModel
from biotuch_body.model.horizon import Horizon
from biotuch_core.colours import AFTER, BEFORE
from biotuch_core.frame_names import optical_frame
from biotuch_core.messages import read_estimate
from biotuch_core.records import Body, RefinedBody
from biotuch_core.ros.listener import Listener
from biotuch_core.ros.node import BioTuchNode
from biotuch_core.ros.topics import ESTIMATE, write

from biotuch_bridge.ros import topics
from biotuch_bridge.ros.markers import MeshMarker, cloud_cdr, contacts_cdr, patches_cdr
from biotuch_bridge.ros.transforms import camera_transform, moving_transforms
from biotuch_bridge.showing import estimated_body, refined_body, touch_points, touching_vertices

_CHECK_S = 0.5
"""Between looks at whether anyone listens to the estimate's mesh."""


class Outputs:
    def __init__(self, node: BioTuchNode, model: BodyModel, estimate_shift_m: float) -> None:
        self._node, self._model = node, model
        self._refined_marker = MeshMarker("refined", model.faces, AFTER)
        self._estimate_marker = MeshMarker("estimate", model.faces, BEFORE, estimate_shift_m)
        self._mesh, self._estimate_mesh = node.publisher(topics.MESH), node.publisher(topics.ESTIMATE_MESH)
        self._contacts, self._vertices = node.publisher(topics.CONTACT_POINTS), node.publisher(topics.VERTICES)
        self._patches = node.publisher(topics.CONTACT_PATCHES)
        self._tf, self._tf_static = node.publisher(topics.TF), node.publisher(topics.TF_STATIC)
        self._horizon = Horizon(model)
        self._estimates: Listener | None = None
        self._camera_frame = ""
        self._place_camera(write.header(node.now_ns(), optical_frame(node.get_namespace())))
        node.every(_CHECK_S, self._listen_as_needed)

    def publish(self, header: Any, refined: RefinedBody) -> None:
        """Publishes one frame on every topic that has a listener. The small messages go first."""
        body = refined_body(refined)
        self._place_camera(header)
        if self._tf.get_subscription_count():
            self._publish_frames(header, body)
        if not body:
            return
        if self._contacts.get_subscription_count():
            self._contacts.publish(contacts_cdr(header, touch_points(refined)))
        vertices = cache(lambda: self._model.vertices(body))
        if self._patches.get_subscription_count():
            touching = touching_vertices(refined, vertices()) if refined.patches else np.empty((0, 3))
            self._patches.publish(patches_cdr(header, touching))
        if self._vertices.get_subscription_count():
            self._vertices.publish(cloud_cdr(header, vertices()))
        if self._mesh.get_subscription_count():
            self._mesh.publish(self._refined_marker.cdr(header, vertices()))

    def _publish_frames(self, header: Any, body: Body | None) -> None:
        if body:
            self._horizon.add(body)
        chain = self._model.chain(body) if body else None
        namespace = self._node.get_namespace()
        self._tf.publish(moving_transforms(namespace, header.stamp, chain, self._horizon.level_from_optical))

    def _place_camera(self, header: Any) -> None:
        if header.frame_id and header.frame_id != self._camera_frame:
            self._camera_frame = header.frame_id
            self._tf_static.publish(camera_transform(self._node.get_namespace(), header))

    def _listen_as_needed(self) -> None:
        needed = self._estimate_mesh.get_subscription_count()
        if needed and not self._estimates:
            self._estimates = self._node.listen(ESTIMATE, self._take_estimate, steady=False, newest_only=True)
        elif self._estimates and not needed:
            self._node.stop_listening(self._estimates)
            self._estimates = None

    def _take_estimate(self, message: Any) -> None:
        if body := estimated_body(read_estimate(message), self._model.hash):
            message.header.frame_id = message.header.frame_id or self._camera_frame
            self._estimate_mesh.publish(self._estimate_marker.cdr(message.header, self._model.vertices(body)))
