"""Meshes as markers and point clouds, written straight into CDR bytes.

Making a mesh's `Point` objects takes a hundred times as long. So ROS serialises the message around one placeholder,
and NumPy's bytes take its place.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from biotuch_core.colours import TOUCH
from biotuch_core.records import Array
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker


@dataclass(frozen=True)
class MarkerTuning:
    lifetime_s: int = 1
    """How long RViz shows a marker. A body that is no longer seen must not stay on the screen."""
    contact_diameter_m: float = 0.03
    """The size of the sphere at a touched point."""
    vertex_diameter_m: float = 0.014
    """The size of the sphere at a touching vertex. It must show around the hand that covers it."""


TUNING = MarkerTuning()
_PLACEHOLDER = bytes(range(0xA0, 0xB8))
"""Bytes to find in a serialised message. They are as long as a `Point`, and not UTF-8, so no text can hold them."""
_COUNT_BYTES = 4
_XYZ = [PointField(name=name, offset=4 * axis, datatype=PointField.FLOAT32, count=1) for axis, name in enumerate("xyz")]


class MeshMarker:
    """A mesh as a triangle list. It has one opaque colour, since RViz lights no other kind of triangle list."""

    def __init__(self, name: str, faces: Array, colour: tuple[int, int, int], shift_m: float = 0.0) -> None:
        self._corners = faces.ravel()
        self._scratch_points = np.empty((faces.size, 3))
        """Overwritten by every call of `cdr`, which returns a copy."""
        self._marker = _marker(name, Marker.TRIANGLE_LIST, colour, 1.0)
        self._marker.pose.position.x = shift_m
        self._marker.points = [_point(np.frombuffer(_PLACEHOLDER))]

    def cdr(self, header: Any, vertices: Array) -> bytes:
        self._marker.header = header
        points = vertices.take(self._corners, axis=0, out=self._scratch_points, mode="clip")
        return _with_sequence(self._marker, points)


def cloud_cdr(header: Any, vertices: Array) -> bytes:
    points = np.ascontiguousarray(vertices, np.float32)
    cloud = PointCloud2(header=header, height=1, width=len(points), fields=_XYZ, is_dense=True, data=_PLACEHOLDER)
    cloud.point_step, cloud.row_step = points[0].nbytes, points.nbytes
    return _with_sequence(cloud, points.view(np.uint8).ravel())


def contacts_cdr(header: Any, points: Array) -> bytes:
    marker = _marker("contacts", Marker.SPHERE_LIST, TOUCH, TUNING.contact_diameter_m)
    marker.header, marker.points = header, [_point(point) for point in points]
    marker.action = Marker.ADD if len(points) else Marker.DELETE
    return bytes(serialize_message(marker))


def patches_cdr(header: Any, points: Array) -> bytes:
    marker = _marker("patches", Marker.SPHERE_LIST, TOUCH, TUNING.vertex_diameter_m)
    marker.header = header
    if not len(points):
        marker.action = Marker.DELETE
        return bytes(serialize_message(marker))
    marker.points = [_point(np.frombuffer(_PLACEHOLDER))]
    return _with_sequence(marker, np.ascontiguousarray(points, np.float64))


def _with_sequence(message: Any, elements: Array) -> bytes:
    """The message's bytes, with `elements` in place of the placeholder.

    In both kinds of message, the sequence's length comes right before it, and no padding depends on that length.
    """
    before, _, after = serialize_message(message).partition(_PLACEHOLDER)
    count = len(elements).to_bytes(_COUNT_BYTES, sys.byteorder)
    return b"".join((before[:-_COUNT_BYTES], count, elements.data, after))


def _marker(name: str, kind: int, colour: tuple[int, int, int], scale: float) -> Any:
    red, green, blue = (value / 255 for value in colour)
    return Marker(
        ns=name,
        type=kind,
        scale=Vector3(x=scale, y=scale, z=scale),
        color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
        lifetime=Duration(sec=TUNING.lifetime_s),
    )


def _point(position: Array) -> Any:
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)
