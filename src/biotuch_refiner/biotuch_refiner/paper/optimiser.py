"""Equations 1 to 4: masked gradient steps on the arms of one frame.

    L = L_2D + lambda_contact (L_proximity + 0.25 L_consistency + L_interpenetration)

Only the vertices that a loss reads are skinned, so that the baseline is not slow for no reason.
"""

from dataclasses import dataclass

import numpy as np
import torch
from biotuch_body.model import BodyModel
from biotuch_body.model.joints import ARMS, PARENTS
from biotuch_body.model.keypoints import HAND_KEYPOINTS, KEYPOINT, keypoint_riders
from biotuch_body.projection import rays_of
from biotuch_body.render.raster import vertex_normals
from biotuch_body.surface.patches import Mesh
from biotuch_body.surface.thresholds import TOUCHING_M
from biotuch_core.records import HANDS, JOINT_COUNT, Array, Body, BodyEstimate
from scipy.spatial import KDTree
from smplx.lbs import lbs
from torch import Tensor

from biotuch_refiner.paper.pairs import Pairs, active_pairs, hand_and_targets


@dataclass(frozen=True)
class OptimiserTuning:
    """The weights of the losses, and the steps. `docs/method.md` says what we chose where the paper is silent."""

    contact_weight: float = 1e5
    """The lambda_contact of the equation above."""
    consistency_weight: float = 0.25
    axis_weights: tuple[float, float, float] = (1.0, 1.0, 4.0)
    """The weights of x, y and depth in L_proximity."""
    robust_scale_px: float = 100.0
    """The scale of the Geman-McClure loss in L_2D. It is our choice."""
    learning_rate_rad: float = 0.01
    """Adam's learning rate. It is our choice, as are the numbers of rounds and steps."""
    rounds: int = 10
    """How often the barrier's nearest vertices are found anew."""
    steps_a_round: int = 23
    barrier_softness_m: float = 0.002
    """The width of the bend in the soft barrier. The barrier's form is our choice."""
    barrier_give_widths: float = 2
    """How many of those widths under the skin the bend lies."""
    barrier_reach_m: float = 0.04
    """Only a hand's vertices that are this near the body have a barrier."""
    barrier_stride: int = 8
    """Only one in this many of a hand's vertices has a barrier."""


TUNING = OptimiserTuning()


class _Points:
    """Some vertices and all keypoints of one person, as a differentiable function of the pose."""

    def __init__(self, model: BodyModel, body: Body, vertices: Array) -> None:
        shape = model.shape(body.betas)
        riding_on, offsets = keypoint_riders(model, body.betas)
        # The keypoints and the joints are skinned as further vertices, each bound to one joint.
        keypoints = shape.bind_joints[riding_on] + np.einsum("kab,kb->ka", model.bind_turns.rotmats[riding_on], offsets)
        rest = np.vstack([shape.bind_vertices[vertices], keypoints, shape.bind_joints])
        weights = np.vstack([model.weights[vertices], np.eye(JOINT_COUNT)[[*riding_on, *range(JOINT_COUNT)]]])
        rows = model.skin.corrective_rows[vertices]
        corrected = np.flatnonzero(rows >= 0)
        posedirs = np.zeros((9 * (JOINT_COUNT - 1), len(rest), 3), np.float32)
        posedirs[np.ix_(model.skin.features, corrected)] = model.skin.correctives[rows[corrected]].transpose(2, 0, 1)
        no_shapedirs = np.zeros((len(rest), 3, 1))
        regressor = np.eye(len(rest))[-JOINT_COUNT:]
        self._model = [_tensor(part) for part in (rest, no_shapedirs, posedirs.reshape(len(posedirs), -1), regressor)]
        self._weights = _tensor(weights)
        self._trans = _tensor(body.trans)
        self._count = len(vertices)

    def __call__(self, pose_rotvecs: Tensor) -> tuple[Tensor, Tensor]:
        posed, _ = lbs(
            torch.zeros(1, 1), pose_rotvecs.reshape(1, -1), *self._model, torch.tensor(PARENTS), self._weights
        )
        points = posed[0] + self._trans
        return points[: self._count], points[self._count : -JOINT_COUNT]


class _Objective:
    """The loss for one round, in which each hand vertex keeps the same nearest surface for its barrier."""

    def __init__(
        self, model: BodyModel, mesh: Mesh, estimate: BodyEstimate, body: Body, active: list[Pairs], initial: Array
    ) -> None:
        vertices = model.vertices(body)
        probes, nearest = _barrier_pairs(vertices, mesh, active)
        groups = [
            np.concatenate([pairs.on_hand for pairs in active]),
            np.concatenate([pairs.on_body for pairs in active]),
        ]
        self._initial = _tensor(initial[np.concatenate(groups)])
        self._best = np.cumsum([0, *(len(pairs.on_hand) for pairs in active[:-1])])
        self._sizes = [len(group) for group in (*groups, probes, nearest)]
        self._points = _Points(model, body, np.concatenate([*groups, probes, nearest]))
        self._normals = _tensor(vertex_normals(vertices, model.faces)[nearest])

        sides = [HANDS[pairs.hand] for pairs in active]
        self._seen = [KEYPOINT[f"{side}_{joint}"] for side in sides for joint in ("elbow", "wrist")]
        self._seen += [keypoint for pairs in active for keypoint in HAND_KEYPOINTS[pairs.hand]]
        keypoints = np.nan_to_num(estimate.keypoints[self._seen])
        self._rays = _tensor(rays_of(estimate.camera, keypoints[:, :2]))
        self._confidence = _tensor(keypoints[:, 2:])
        self._focal = estimate.camera.fx

    def __call__(self, pose_rotvecs: Tensor) -> tuple[Tensor, Tensor, bool]:
        """L_2D, L_contact, and whether each hand's best pair is within `TOUCHING_M` on every axis."""
        vertices, keypoints = self._points(pose_rotvecs)
        on_hand, on_body, probes, nearest = vertices.split(self._sizes)  # type: ignore[no-untyped-call]
        seen = keypoints[self._seen]
        squared_px = (self._focal * (seen[:, :2] / seen[:, 2:] - self._rays)) ** 2
        squared_scale_px = TUNING.robust_scale_px**2
        in_image = (self._confidence**2 * squared_scale_px * squared_px / (squared_px + squared_scale_px)).sum()
        apart = (on_hand - on_body).abs()
        proximity = (apart * torch.tensor(TUNING.axis_weights)).sum()
        consistency = (torch.cat([on_hand, on_body]) - self._initial)[:, :2].abs().sum()
        depths = -((probes - nearest) * self._normals).sum(1)
        past_bend = depths / TUNING.barrier_softness_m - TUNING.barrier_give_widths
        barrier = TUNING.barrier_softness_m * torch.nn.functional.softplus(past_bend).sum()
        contact = proximity + TUNING.consistency_weight * consistency + barrier
        return in_image, contact, bool((apart[self._best] <= TOUCHING_M).all())


def optimise(
    model: BodyModel, mesh: Mesh, estimate: BodyEstimate, body: Body, use_2d: bool, use_contact: bool
) -> tuple[Body, list[int]]:
    """The refined body, and the hands that were moved."""
    initial = model.vertices(body)
    active = active_pairs(initial, mesh)
    hands = [pairs.hand for pairs in active]
    mask = np.zeros((JOINT_COUNT, 1), bool)
    mask[ARMS[hands]] = True
    pose = _tensor(body.pose_rotvecs).requires_grad_()
    pose.register_hook(lambda gradient: gradient * torch.tensor(mask))  # type: ignore[no-untyped-call]
    optimiser = torch.optim.Adam([pose], TUNING.learning_rate_rad)
    is_touching = False
    for _ in range(TUNING.rounds):
        objective = _Objective(model, mesh, estimate, body, active, initial)
        for _ in range(TUNING.steps_a_round):
            in_image, contact, is_touching = objective(pose)
            if is_touching and use_contact:
                break
            optimiser.zero_grad()
            loss = use_2d * in_image + use_contact * TUNING.contact_weight * contact
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        body = Body(np.where(mask, pose.detach().numpy(), body.pose_rotvecs), body.trans, body.betas)
        if is_touching and use_contact:
            break
    return body, hands


def _barrier_pairs(vertices: Array, mesh: Mesh, active: list[Pairs]) -> tuple[Array, Array]:
    """Some vertices of the moving hands, and the vertex of the body that is nearest to each."""
    probes = []
    nearest = []
    for pairs in active:
        own, targets = hand_and_targets(mesh, pairs.hand)
        own = own[:: TUNING.barrier_stride]
        distances_m, found = KDTree(vertices[targets]).query(vertices[own])
        probes.append(own[distances_m < TUNING.barrier_reach_m])
        nearest.append(targets[found[distances_m < TUNING.barrier_reach_m]])
    return np.concatenate(probes), np.concatenate(nearest)


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
