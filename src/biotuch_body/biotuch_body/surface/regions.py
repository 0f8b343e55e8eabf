"""Which region and part each vertex belongs to, from the skinning weights and the joints' places at rest."""

import itertools
from dataclasses import dataclass

import numpy as np
from biotuch_core.records import REGIONS, Array, Camera

from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, COLLARS, ELBOWS, FINGER_JOINTS, JOINT, SHOULDERS, WRISTS
from biotuch_body.projection import project
from biotuch_body.render.raster import draw_mesh, vertex_normals

REGION = {name: index for index, name in enumerate(REGIONS)}
SOLID = len(REGIONS)
"""Legs and eyeballs: a hand cannot pass through them, but is never said to touch them."""
HIDDEN = SOLID + 1
"""Inside the head, as the mouth's lining is."""
TRUNK = len(ARMS)
"""The part that is neither the left arm (0) nor the right (1)."""


@dataclass(frozen=True)
class RegionTuning:
    """Where the regions that no joint marks out begin, and how the inside of the head is found."""

    shoulder_radius_m: float = 0.09
    """The skin this near a shoulder joint is the shoulder."""
    face_depth_m: float = 0.055
    """The face reaches this far behind the eyes."""
    brow_height_m: float = 0.075
    """The face reaches this far above the eyes."""
    view_size_px: int = 200
    """The side of each image of the head."""
    view_focal_px: float = 1100
    view_distance_m: float = 2.0
    view_tolerance_m: float = 0.003
    """A vertex counts as seen if it is no further than this behind what was drawn at its pixel."""
    fewest_views: int = 2
    """A vertex that fewer cameras see is inside the head."""


TUNING = RegionTuning()
_CUBE_CORNERS = list(itertools.product((-(3**-0.5), 3**-0.5), repeat=3))
_VIEW_DIRECTIONS = np.array([*np.eye(3), *-np.eye(3), *_CUBE_CORNERS])
"""(14, 3): unit vectors towards the faces and the corners of a cube."""
_ASKEW = (0.1, 0.9, 0.2)
"""A direction that is parallel to none of them."""
_EYES = [JOINT["left_eye"], JOINT["right_eye"]]


def vertex_parts(model: BodyModel) -> Array:
    """(V,): 0 for the left arm and hand, 1 for the right, or `TRUNK`."""
    parts = np.full(len(model.owners), TRUNK)
    for hand, joints in enumerate(np.hstack([ARMS, FINGER_JOINTS])):
        parts[np.isin(model.owners, joints)] = hand
    return parts


def vertex_regions(model: BodyModel) -> Array:
    """(V,): an index into `REGIONS`, or `SOLID`, or `HIDDEN`."""
    points = model.template
    joints = model.joint_template
    of_joint = np.full(len(joints), SOLID)
    of_joint[[*COLLARS, *(JOINT[name] for name in ("pelvis", "spine1", "spine2", "spine3"))]] = REGION["torso"]
    of_joint[JOINT["neck"]] = REGION["neck"]
    of_joint[[JOINT["head"], JOINT["jaw"]]] = REGION["head"]
    of_joint[SHOULDERS] = REGION["upper_arm"]
    of_joint[ELBOWS] = REGION["forearm"]
    of_joint[WRISTS] = of_joint[FINGER_JOINTS] = REGION["hand"]
    regions = of_joint[model.owners]

    in_head = (regions == REGION["head"]) | np.isin(model.owners, _EYES)
    from_eyes = points - joints[_EYES].mean(0)
    in_front = (from_eyes[:, 2] > -TUNING.face_depth_m) & (from_eyes[:, 1] < TUNING.brow_height_m)
    regions[(regions == REGION["head"]) & in_front] = REGION["face"]
    beside_joint = np.linalg.norm(points[:, None] - joints[SHOULDERS], axis=-1).min(1) < TUNING.shoulder_radius_m
    on_top = np.isin(model.owners, COLLARS) & (points[:, 1] > joints[SHOULDERS, 1].mean())
    regions[beside_joint | on_top] = REGION["shoulder"]
    head_vertices = np.flatnonzero(in_head)
    regions[head_vertices[~_seen_from_outside(model, in_head)]] = HIDDEN
    return regions


def _seen_from_outside(model: BodyModel, in_head: Array) -> Array:
    """For each of the head's vertices, whether enough of the cameras around it see its front."""
    size = TUNING.view_size_px
    camera = Camera(size, size, TUNING.view_focal_px, TUNING.view_focal_px, size / 2, size / 2)
    faces = model.faces
    centred = model.template - model.template[in_head].mean(0, dtype=float)
    normals = vertex_normals(centred, faces)[in_head]
    views = np.zeros(in_head.sum(), int)
    for ahead in _VIEW_DIRECTIONS:
        right = np.cross(ahead, _ASKEW)
        right /= np.linalg.norm(right)
        camera_axes = np.stack([right, np.cross(ahead, right), ahead], 1)
        points = centred @ camera_axes + (0, 0, TUNING.view_distance_m)
        depth = draw_mesh(np.zeros((size, size, 3), np.uint8), camera, points, faces, (0, 0, 0))
        pixels = np.rint(project(camera, points[in_head])).astype(int)
        x, y = np.clip(pixels, 0, size - 1).T
        is_uncovered = points[in_head, 2] < depth[y, x] + TUNING.view_tolerance_m
        views += is_uncovered & (normals @ ahead < 0)
    return views >= TUNING.fewest_views
