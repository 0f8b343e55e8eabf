"""Between points in the camera's optical frame and pixels of its raw image."""

import cv2
import numpy as np
from biotuch_core.records import Array, Body, Camera

from biotuch_body.model.joints import ROOT
from biotuch_body.rotations import turned_by

_NEAREST_M = 1e-3
"""A point at less depth is projected as if at this depth, so that nothing is divided by zero."""
_WIDEST_RAY = 20.0
"""87 degrees from the axis. A fisheye's corners may see further, where x/z has no meaning."""


def project(camera: Camera, points_camera: Array) -> Array:
    """(N, 2) pixels of (N, 3) points."""
    if camera.fisheye and len(points_camera):
        rays = points_camera[:, :2] / np.maximum(points_camera[:, 2:], _NEAREST_M)
        packed = np.ascontiguousarray(rays, float).reshape(-1, 1, 2)
        return cv2.fisheye.distortPoints(packed, camera.matrix, np.array(camera.distortion)).reshape(-1, 2)
    if any(camera.distortion):
        pixels, _ = cv2.projectPoints(
            points_camera, np.zeros(3), np.zeros(3), camera.matrix, np.array(camera.distortion)
        )
        return pixels.reshape(-1, 2)
    rays = points_camera[:, :2] / np.maximum(points_camera[:, 2:], _NEAREST_M)
    return np.asarray(rays * (camera.fx, camera.fy) + (camera.cx, camera.cy))


def rays_of(camera: Camera, pixels: Array) -> Array:
    """(N, 2): the (x/z, y/z) of whatever is seen at (N, 2) `pixels`."""
    if camera.fisheye and len(pixels):
        packed = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)
        rays = cv2.fisheye.undistortPoints(packed, camera.matrix, np.array(camera.distortion)).reshape(-1, 2)
        return np.asarray(rays.clip(-_WIDEST_RAY, _WIDEST_RAY))
    if any(camera.distortion):
        packed = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)
        return cv2.undistortPoints(packed, camera.matrix, np.array(camera.distortion)).reshape(-1, 2)
    return np.asarray((pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy))


def seen_by(camera: Camera, other: Camera, body: Body, rest_pelvis: Array) -> Body:
    """A body estimated for the `other` camera, moved and turned so that it looks the same in `camera`."""
    if camera == other:
        return body
    pelvis = rest_pelvis + body.trans
    ray = np.append(rays_of(camera, project(other, pelvis[None])), 1.0)
    axis = np.cross(pelvis, ray)
    pose_rotvecs = body.pose_rotvecs.copy()
    sine = np.linalg.norm(axis)
    turn = axis * np.arctan2(sine, pelvis @ ray) / max(sine, 1e-12)
    pose_rotvecs[ROOT] = turned_by(turn[None], pose_rotvecs[None, ROOT])
    moved_pelvis = ray * pelvis[2] * camera.fy / other.fy
    return Body(pose_rotvecs, moved_pelvis - rest_pelvis, body.betas)
