"""Bake the prior over two-handed postures, from the simulator's gestures on the open body.

    ./run exec python src/biotuch_refiner/bake/bake_postures.py

Each gesture is posed many times, on people of every build and with its places and directions shaken, and the arms
are then let sink. The poses whose contacts close cleanly are summed up as one Gaussian for each leading hand.
No recording of a real person is read.
"""

import argparse
from dataclasses import replace

import numpy as np
from biotuch_body.model import load_body_model
from biotuch_body.model.joints import ARMS, COLLARS, JOINT, SHOULDERS
from biotuch_body.model.keypoints import keypoint_riders
from biotuch_body.model.kinematics import forward
from biotuch_body.solver.least_squares import Prior, unknowns
from biotuch_body.solver.terms import plane_terms
from biotuch_body.surface.closing import Problem, close
from biotuch_core.records import HANDS
from biotuch_refiner.fit.following import is_closed
from biotuch_refiner.fit.posture_prior import POSTURES_FILE, ROWS, arm_length_m, posture_points, posture_riders
from biotuch_refiner.hypotheses import Hypothesis, Link, goals_of
from biotuch_refiner.tuning import TUNING
from biotuch_sim.builds import drawn_betas
from biotuch_sim.gestures import FINGERS, GESTURES
from biotuch_sim.posing import Poser
from biotuch_sim.postures import IN_FRONT
from biotuch_sim.reaches import Offer, Site
from biotuch_sim.settings import SimSettings

RIBS = Site("torso", "spine2", (0, 0.03, 0.02), (-1, 0, 0.35))
TUCKED = replace(GESTURES["folded_arms"].other, grip=FINGERS, site=RIBS, fingers=(-0.6, 0, -0.8))
"""Arms are often folded with one hand between the other arm and the ribs, where it touches the arm's skin."""
BAKED_GESTURES = GESTURES | {
    "tucked_arms": replace(GESTURES["folded_arms"], other=TUCKED),
    "raised_palms": replace(GESTURES["palms"], other=replace(GESTURES["palms"].other, wrist_m=(-0.03, -0.02, 0.26))),
}
POSTURES = {
    "hug": ("grip", "grip"),
    "folded_arms": ("grip", "grip"),
    "tucked_arms": ("grip", "grip"),
    "cover_face": ("head", "head", "hand"),
    "both_cheeks": ("head", "head"),
    "chin_rest": ("head", "grip"),
    "raised_palms": (None, None, "hand"),
    "behind": (None, None, "hand"),
}
"""For each gesture, the family that the leading hand touches, the other hand's, and `hand` if they touch each other."""
SYMMETRIC = ("cover_face", "both_cheeks", "raised_palms", "behind")
"""These are one posture whichever hand leads."""
DECOYS = ("raised_palms",)
"""These are saved without their links. They only keep the others from being recognised where they should not be."""
MOST_LINKS = 3
SITE_SIGMA_M = {"face": 0.012, "hand": 0.015}
USUAL_SITE_SIGMA_M = 0.03
OFFER_SIGMAS_M = (0.025, 0.04, 0.02)
DIRECTION_SIGMA = 0.25
ROUTE_SIGMAS_DEG = ((2, 6, 5), (12, 10, 6), (15, 10, 0), (12, 5, 10))
"""For the collar, the shoulder, the elbow and the wrist."""
NOD_SIGMA_DEG = 5
HEAD_TURN_SIGMA_DEG = 6
SINKING_SIGMA_M = 0.08
"""How firmly elbows and wrists are drawn back to the body, where they need no effort."""
STAYING_SIGMA_M = 0.015
"""How firmly they keep their place, as seen from the front."""
STAYING_SIGMAS_RAD = (0.05, 0.3, 0.3, 0.15)
"""How firmly the collar, the shoulder, the elbow and the wrist keep their angles."""


def links_of(families, leader):
    leading, other, *mutual = families
    own = [Link(hand, family) for hand, family in ((leader, leading), (1 - leader, other)) if family]
    return (*sorted(own), *(Link(1, family) for family in mutual))


def shaken_move(move, random):
    """A `Reach` or an `Offer` that is a little different."""

    def turned(direction):
        return direction and tuple(random.normal(direction, DIRECTION_SIGMA))

    route = move.route or IN_FRONT
    route = replace(route, end=random.normal(route.end, ROUTE_SIGMAS_DEG))
    move = replace(move, route=route, fingers=turned(move.fingers), palm=turned(move.palm))
    if isinstance(move, Offer):
        return replace(move, wrist_m=tuple(random.normal(move.wrist_m, OFFER_SIGMAS_M)))
    offset_m = random.normal(move.site.offset_m, SITE_SIGMA_M.get(move.site.region, USUAL_SITE_SIGMA_M))
    return replace(move, site=replace(move.site, offset_m=tuple(offset_m), outward=turned(move.site.outward)))


def shaken(gesture, random):
    reach, other = shaken_move(gesture.reach, random), shaken_move(gesture.other, random)
    return replace(gesture, reach=reach, other=other, nod_deg=random.normal(gesture.nod_deg, NOD_SIGMA_DEG))


def relaxed(poser, angles, hypothesis):
    """The closure in which the arms have sunk back until the body, which gives a little, bears them."""
    rows = np.column_stack([COLLARS, ARMS])
    weight = np.zeros_like(angles)
    weight[rows] = 1 / np.array(STAYING_SIGMAS_RAD)[:, None]
    joints = ARMS[:, 1:].reshape(-1, 1)
    wanted = forward(angles, poser.shape.joints).joints[joints]
    wanted[..., 2] = poser.shape.joints[SHOULDERS[0], 2]
    weights = 1 / np.array([STAYING_SIGMA_M, STAYING_SIGMA_M, SINKING_SIGMA_M])
    terms = plane_terms(joints, 0.0, wanted, np.tile(np.eye(3), (len(joints), 1, 1)), weights)
    problem = Problem(poser.shape, unknowns(rows.ravel()), Prior(angles, weight), terms)
    return close(poser.surface, angles, problem, goals_of(hypothesis))


def samples(model, people, tries):
    """For each hypothesis, a row for each clean pose: its points, and then its angles."""
    found = {}
    for person in range(people):
        random = np.random.default_rng(person)
        betas = drawn_betas(model, SimSettings(seed=10_000 + person, build="varied"), random)
        poser = Poser(model, betas, seated=False)
        poser.rest[JOINT["head"], 1] = np.radians(random.normal(0, HEAD_TURN_SIGMA_DEG))
        joints = poser.shape.joints
        riders = posture_riders(joints, keypoint_riders(model, betas))
        for name, families in POSTURES.items():
            for leader in [*range(len(HANDS))] * tries:
                label = name if name in SYMMETRIC else f"{name}_{HANDS[leader]}"
                hypothesis = Hypothesis(links_of(families, leader), label)
                closure = relaxed(poser, poser.held_pose(shaken(BAKED_GESTURES[name], random), leader), hypothesis)
                if is_closed(closure, hypothesis, TUNING.following):
                    angles = closure.angles
                    points = posture_points(forward(angles, joints), riders, arm_length_m(joints))
                    found.setdefault(hypothesis, []).append(np.concatenate([points, angles[ROWS].ravel()]))
    return found


def summary(hypothesis, rows):
    """The arrays of one posture, under the file's keys."""
    split = rows.shape[1] - 3 * len(ROWS)
    mean, covariance = np.float32(rows.mean(0)), np.float32(np.cov(rows.T))
    links = () if hypothesis.posture in DECOYS else hypothesis.links
    padded = [*links, *[Link(0, "")] * (MOST_LINKS - len(links))]
    return {
        "names": hypothesis.posture,
        "link_hands": [link.hand for link in padded],
        "link_families": [link.family for link in padded],
        "mean_points": mean[:split],
        "mean_angles": mean[split:].reshape(-1, 3),
        "covariance": covariance[:split, :split],
        "angle_covariance": covariance[split:, :split],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=50)
    parser.add_argument("--tries", type=int, default=2, help="of each gesture with each hand, by each person")
    args = parser.parse_args()
    found = samples(load_body_model(), args.people, args.tries)
    postures = []
    for hypothesis, rows in sorted(found.items()):
        print(f"{hypothesis.posture}: {len(rows)} clean poses")
        postures.append(summary(hypothesis, np.array(rows)))
    np.savez_compressed(POSTURES_FILE, **{key: [posture[key] for posture in postures] for key in postures[0]})


if __name__ == "__main__":
    main()
