"""The camera's and the body's frames as tf messages."""

from collections.abc import Sequence
from typing import Any

from biotuch_body.model.axes import ROS_FROM_OPTICAL
from biotuch_body.model.kinematics import Chain
from biotuch_core.frame_names import body_id, level_frame, link_frame, optical_frame
from biotuch_core.records import Array
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from biotuch_bridge.links import LINK_NAMES, link_poses

_NO_SHIFT = (0.0, 0.0, 0.0)


def camera_transform(namespace: str, header: Any) -> Any:
    """Ties the camera's link to the optical one in `header`.

    Another driver's frame may have a parent already, such as a robot's head, so then ours becomes its child.
    """
    link, link_from_optical = link_frame(namespace), Rotation.from_matrix(ROS_FROM_OPTICAL)
    if header.frame_id == optical_frame(namespace):
        parent, child, rotation = link, header.frame_id, link_from_optical
    else:
        parent, child, rotation = header.frame_id, link, link_from_optical.inv()
    return TFMessage(transforms=[_transform(header.stamp, parent, child, _NO_SHIFT, rotation.as_quat().tolist())])


def moving_transforms(namespace: str, stamp: Any, chain: Chain | None, level_from_optical: Array) -> Any:
    """The body's frames, if someone is in view, and then the level frame.

    That is a child of the camera's link, as REP-120's footprint is of a robot's base. A frame has only one parent, and
    the link's is the user's to give.
    """
    link_from_level = Rotation.from_matrix(ROS_FROM_OPTICAL @ level_from_optical.T @ ROS_FROM_OPTICAL.T)
    xyzw = link_from_level.as_quat().tolist()
    level = _transform(stamp, link_frame(namespace), level_frame(namespace), _NO_SHIFT, xyzw)
    body = _body_transforms(namespace, stamp, chain) if chain else []
    return TFMessage(transforms=[*body, level])


def _body_transforms(namespace: str, stamp: Any, chain: Chain) -> list[Any]:
    children = [f"{name}_{body_id(namespace)}" for name in LINK_NAMES]
    parents = [link_frame(namespace)] + children[:1] * (len(children) - 1)
    positions, rotations = link_poses(chain)
    links = zip(parents, children, positions.tolist(), rotations.tolist(), strict=True)
    return [_transform(stamp, *link) for link in links]


def _transform(stamp: Any, parent: str, child: str, position: Sequence[float], xyzw: Sequence[float]) -> Any:
    transform = Transform(
        translation=Vector3(**dict(zip("xyz", position, strict=True))),
        rotation=Quaternion(**dict(zip("xyzw", xyzw, strict=True))),
    )
    return TransformStamped(header=Header(stamp=stamp, frame_id=parent), child_frame_id=child, transform=transform)
