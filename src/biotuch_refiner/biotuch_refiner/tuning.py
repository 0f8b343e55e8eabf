"""The values that tune our method, grouped by the step that uses them.

Users change `RefinerSettings`. These are for work on the method itself: pass a changed `RefinerTuning` to either
refiner, as `benchmarks/ablations.py` does. A cost is twice a negative log likelihood, so one squared sigma costs 1.
"""

import math
import sys
from dataclasses import dataclass, field
from typing import NamedTuple

from biotuch_body.surface.closing import ClosingTuning


@dataclass(frozen=True)
class SmoothingTuning:
    """The smoothing of the estimate, before any contact is closed."""

    smooths_offline: bool = True
    """Whether the offline refiner smooths the estimate at all."""
    noise_rad: float = 0.12
    """Offline, no joint is smoothed by more than this, so that a quick gesture keeps its reach."""
    noise_m: float = 0.1
    """The same limit for the translation."""
    speed_cutoff_hz: float = 2.0
    """Live, the cutoff with which the One Euro filter smooths its own measure of speed."""


@dataclass(frozen=True)
class EvidenceTuning:
    """How far the estimate and the keypoints are trusted. `fit/evidence.py` has the equations."""

    angle_sigma_rad: float = 0.48
    """The error of an estimated angle of the arm."""
    finger_sigma_rad: float = 0.3
    """The same for a finger."""
    facing_sigma_rad: float = 0.13
    """The error of the way that the estimated hand faces."""
    elbow_play_sigma_rad: float = 0.06
    """How far an elbow comfortably bends sideways."""
    wrist_bend_sigma_rad: float = 0.5
    """How far a wrist comfortably bends."""
    elbow_across_sigma_m: float = 0.045
    """The error of the estimated elbow, across the camera ray."""
    wrist_across_sigma_m: float = 0.03
    """The error of the estimated wrist, across the camera ray."""
    largest_depth_sigma_m: float = math.inf
    """A cap on the wrist's error along the ray, which the estimate or the settings state."""
    posture_depth_sigma_m: float = 0.2
    """That error when the arms are in a two-handed posture."""
    elbow_depth_share: float = 0.6
    """The elbow's error along the ray, as a share of the wrist's."""
    robust_sigmas: float = 2.5
    """The error beyond which a keypoint, or a place across the ray, starts to count as an outlier."""
    depth_robust_sigmas: float = 1.5
    """The same for a place along the ray."""
    least_confidence: float = 0.05
    """A keypoint with no more confidence than this is ignored."""
    confidence_power: float = 1.5
    """A keypoint's weight is its confidence to this power."""
    seen_confidence: float = 0.5
    """A hand with less confidence than this is hidden, and its estimate is a guess."""
    guess_trust: float = 0.5
    """The share of its weight that such a guess keeps."""
    offset_sigma_m: float = 0.2
    """The size of the offset between estimate and keypoints that the whole body shares."""
    local_offset_sigma_m: float = 0.03
    """The size of the offset that only neighbouring keypoints share."""
    local_offset_reach_m: float = 0.35
    """How far apart such neighbours are."""
    shift_sigmas_m: tuple[float, float, float] = (0.01, 0.01, 0.001)
    """How far the solver may shift the whole body in x, y and z, to allow for the offset's own error."""
    other_person_m: float = 0.2
    """Keypoints that put the body or an arm further than this from the estimate are someone else's."""
    sure_confidence: float = 0.5
    """Only an arm's keypoints with more confidence than this count towards that."""
    iterations: int = 6
    """The solver's steps in a fit without contact."""
    poor_cost: float = 30.0
    """If such a fit of one arm costs more than this, it is tried again from a fit to the keypoints alone."""


class SearchTuning(NamedTuple):
    """The rough search for the pairs of patches that might touch. It is a NamedTuple so that kernels can take it."""

    seen_across_sigma_m: float = 0.018
    """How far a hand that is seen may have to move across the camera ray."""
    unseen_across_sigma_m: float = 0.04
    """The same for a hidden hand."""
    unseen_depth_factor: float = 2.5
    """How many times further than a seen hand a hidden one may have to move along the ray."""
    skew_cost: float = 4.0
    """The cost of two patches at right angles. Patches that touch face each other."""
    wrong_side_cost: float = 8.0
    """The cost of a seen hand on skin that faces away from the camera, or a hidden one on skin that faces it."""
    edge_on_cosine: float = 0.3
    """Skin whose normal has less than this cosine with the wrong way is seen edge-on, and pays none of that."""
    wrong_side_span: float = 0.5
    """Skin whose cosine is this much greater pays all of it."""
    lone_wrist_share: float = 0.5
    """A hand whose wrist alone is seen counts as hidden, but with this share of that cosine."""
    sample_count: int = 32
    """How many of the hand's patches are checked for burial."""
    sample_reach_m: float = 0.2
    """They are checked against the skin within this distance of the cheapest pair."""
    give_m: float = 0.004
    """How deep a sample may lie at no cost."""
    sunk_sigma_m: float = 0.008
    """The scale of the cost of lying deeper."""
    most_checked: int = 48
    """How many pairs of a family are checked for burial."""
    hopeless_cost: float = 60.0
    """Pairs that cost this much are not told apart."""
    approach_gap_m: float = 0.005
    """The hand is first carried to this far outside the skin."""
    approach_sigma_m: float = 0.005
    """How exactly its patch is carried there."""
    approach_wrist_sigma_m: float = 0.01
    """How exactly its wrist moves with the patch, which keeps the hand from turning."""
    approach_iterations: int = 6
    """The solver's steps for that."""


class FamilyCosts(NamedTuple):
    """The cost of touching each family of regions.

    Clothes insulate, so the trunk and arms are less likely. Two moving arms meet too easily, so that costs as well.
    """

    head: float = 0.0
    hand: float = 2.5
    arm: float = 5.5
    trunk: float = 3.0


@dataclass(frozen=True)
class ChoiceTuning:
    """The scoring of what touches what."""

    implausible_cost: float = 30.0
    """No hypothesis that scores above this is believed."""
    unmet_cost: float = 60.0
    """The cost of a link whose hand ends up facing none of its regions."""
    family_costs: FamilyCosts = field(default_factory=FamilyCosts)
    still_hand_cost: float = 12.0
    """The cost of a touch by a hand that has not moved."""
    unexplained_arrival_cost: float = 12.0
    """The cost of a hand that has just arrived and takes no part in the touch."""
    second_contact_cost: float = 2.0
    """The cost of two contacts in place of one."""
    awkward_cost: float = 3.0
    """The cost of each of these: touching with the wrist, with the back of the hand, or on the body's back."""
    wrist_radius_m: float = 0.045
    """Skin this near the wrist joint is the wrist."""
    knuckle_radius_m: float = 0.15
    """The back of the hand ends this far from the wrist joint."""
    hand_back_cosine: float = 0.4
    """At rest, the normals on the back of the hand point upwards by more than this."""
    body_back_cosine: float = 0.3
    """At rest, the normals on the body's back point backwards by more than this."""
    hip_cost: float = 12.0
    """The cost of a hanging hand on the hips. They are nearly always clothed, and such a hand is always near them."""
    waist_m: float = 0.04
    """The hips end this far above the pelvis joint."""
    hanging_rad: float = 0.9
    """An arm hangs if its elbow is bent by less than this."""
    fit_share: float = 0.6
    """The share of the fit's cost that counts. The fit takes keypoints as independent, which overstates them."""
    tangle_cost: float = 6.0
    """The most that closing adds to a two-armed link's rough cost, since hands that overlap may be slow to part."""
    most_tried: int = 3
    """How many links are closed in one frame."""
    worth_trying_cost: float = 8.0
    """A hypothesis is tried if its rough score is within this of the best."""
    worth_resuming_cost: float = 8.0
    """A link that cost less than this in an earlier frame starts from the correction that it had there."""
    rounds: int = 4
    """The rounds of closing that a trial gets."""
    switch_cost: float = 30.0
    """The cost of changing the hypothesis between two reviews."""
    untried_cost: float = 10.0
    """How much worse than a review's best a hypothesis is taken to be, if it was not tried there."""
    unprompted_cost: float = 6.0
    """The cost of a hypothesis that is not what a prompt asked for."""
    worst_labelled_cost: float = 25.0
    """The most that a label's hypothesis scores, so that it is never implausible."""
    worst_cost: float = 45.0
    """The most that one review counts against a hypothesis, since it may just have failed to close."""


@dataclass(frozen=True)
class LabelTuning:
    """How a label overrules the image. The values were chosen on simulated touches with a neighbouring region named."""

    overruling_cost: float = 8.0
    """The image gives way fully once the label's place costs this much more than the hand's cheapest."""
    least_trust: float = 0.15
    """The share of their weight that the arm's terms then keep."""
    pull_share: float = 0.5
    """The hand is then drawn to the label's place with this share of the weight that first carries it there."""
    margin_m: float = 0.03
    """That place is this far inside the label's regions."""


@dataclass(frozen=True)
class PostureTuning:
    """How two-handed postures are recognised and held. `fit/posture_prior.py` has the equations.

    The sigmas allow for how far real people are from simulated ones, and were chosen on both.
    """

    across_sigma_m: float = 0.025
    """How far a point may be seen from where a posture has it, across the view."""
    palm_sigma_m: float = 0.2
    """The same for the point that tells a palm's facing, which estimators often get wrong here."""
    hidden_sigma_m: float = 0.4
    """The further error of a hand of crossed arms, as its confidence falls to nothing."""
    sure_confidence: float = 0.85
    """A hand with this much confidence has nothing added."""
    behind_sigma_m: float = 0.12
    """The further error of each hand, if both are hidden behind the back."""
    chest_sigma_m: float = 0.03
    """The error of the chest's place."""
    matching_depth_sigma_m: float = 0.06
    """The error of a point's estimated depth, when postures are matched."""
    depth_sigma_m: float = 0.3
    """The same once one is chosen. The fit has the estimate's depths already, and should not count them twice."""
    arm_depth_factor: float = 2.5
    """How many times larger the error is that all the points of one arm share."""
    most_misfit: float = 33.0
    """A posture matches if its squared Mahalanobis distance is less than this."""
    most_expected_misfit: float = 60.0
    """The same for one whose contacts a label or a prompt names."""
    rival_cost: float = 12.0
    """Any other that costs at most this much more is tried too."""
    most_tried: int = 2
    """How many postures are closed in one frame."""
    least_sigma_m: float = 0.05
    """How far real people's depths are from the simulator's, beyond its own spread."""
    abreast_sigma_m: float = 0.05
    """How far one wrist or elbow is in front of the other, when the hands touch each other."""
    abreast_robust_sigmas: float = 1.0
    """Beyond this, one hand is taken to be reaching for the other."""
    resting_sigma_m: float = 0.1
    """How firmly crossed arms are drawn towards the chest."""
    hunch_rad: float = 0.07
    """How far each of the upper back's two joints bends forward when the arms are crossed."""
    gripping_finger_trust: float = 0.4
    """The share of its weight that a finger's place keeps then. Fingers that wrap round an arm are seen badly."""
    robust_sigmas: float = 4.0
    """The error beyond which a depth starts to count as an outlier."""
    rounds: int = 8
    """The rounds of closing that a trial gets."""
    fit_share: float = 0.1
    """The share of the fit's cost that counts. Fingers that wrap round an arm fit their keypoints badly."""
    worst_cost: float = 20.0
    """The most that a posture scores once it is recognised, so that a poor fit does not make it implausible."""


@dataclass(frozen=True)
class ArrivalTuning:
    """How a hand's travel before an onset tells whether it is the one that touches."""

    window_s: float = 1.0
    """How long before an onset a hand's travel counts, but never from before the last touch, which explains it."""
    still_m: float = 0.06
    """A hand that travelled no further than this has not arrived at all."""
    arrived_m: float = 0.2
    """A hand that travelled this far has clearly arrived."""
    depth_trust: float = 0.4
    """The share of travel in depth that counts, since estimators invent motion in depth."""
    fewest_frames: int = 5
    """Fewer frames tell nothing. A recording may begin in the middle of a touch, or one touch follow another."""
    undecided: float = 0.6
    """Each hand's arrival, from 0 to 1, when there are too few frames."""


@dataclass(frozen=True)
class FeetTuning:
    """When a foot is planted, and how firmly. `fit/feet.py` has the equations."""

    least_confidence: float = 0.5
    """An ankle with no more confidence than this is not seen."""
    still_m: float = 0.03
    """A foot has moved if it is seen this far from where it has stayed."""
    shortest_s: float = 0.2
    """A shorter stay is part of a step."""
    planted_sigma_m: float = 0.015
    """How far a planted ankle strays."""
    floor_sigma_m: float = 0.04
    """How far two planted ankles differ in height."""
    robust_sigmas: float = 2.0
    """The error beyond which either starts to count as an outlier, as it must when a foot rests on a step."""


@dataclass(frozen=True)
class MotionTuning:
    """How one frame is tied to the next. `fit/objective.py` has the equation."""

    sighted_stiffness: float = 3.0
    """With sightings: a step's sigma is the joint's typical step over this."""
    sighted_share: float = 0.0
    """With sightings: the share of the estimate's own step that a joint is expected to make."""
    drift_rad_per_s: float = 1.0
    """With another estimate: how fast the correction wanders."""
    posture_share: float = 0.0
    """The share of the estimate's step that is expected of the arms of a posture."""


@dataclass(frozen=True)
class FollowingTuning:
    """How a contact is kept closed from frame to frame, and let go."""

    memory_s: float = 0.1
    """The time over which a fixed frame informs the next."""
    rounds: int = 8
    """The most rounds of closing that a frame gets, which bounds its time."""
    most_added_cost: float = 90.0
    """The most that each contact may add to the cost of the fit without it."""
    unclosed_iterations: int = 3
    """The solver's steps towards that fit."""
    deepest_m: float = 0.015
    """A contact does not count as closed if a hand is this deep in anything."""
    ease_s: float = 0.6
    """How long a correction takes to fade, away from its touch."""
    loose_sigma_rad: float = 1.5
    """How closely another estimate's arm is held to it, next to a touch."""
    held_sigma_rad: float = 0.07
    """The same from `ease_s` away."""
    least_change: float = 1e-3
    """A joint that the fit changes by less than this, in radians or metres, is left exactly as it was."""
    silence_s: float = 0.2
    """A touch outlasts this long a run of frames that are unknown."""


@dataclass(frozen=True)
class LiveTuning:
    """What only the live refiner does."""

    opening_frames: int = 3
    """The choice is reviewed on this many frames of a touch, in which the arm may still be on its way."""
    largest_jump_m: float = 0.028
    """The most that the correction moves a wrist in one of those frames, unless it would then arrive late."""
    review_s: float = 0.3
    """How often the choice is reviewed after that."""
    retry_s: float = 0.06
    """How often it is reviewed while nothing closes."""
    shape_memory_frames: int = 900
    """The shape is a running mean over about this many frames."""
    least_beta_change: float = 0.01
    """The body takes on that mean when a beta is this far from it, which is about a millimetre."""


@dataclass(frozen=True)
class OfflineTuning:
    """What only the offline refiner does."""

    review_s: float = 0.35
    """The time between the frames in which hypotheses are tried."""
    carried_s: float = 0.04
    """A touch is followed in steps at least this long, to give the fit of the clip its start."""
    posture_carried_s: float = 0.09
    """The same for a posture, of which several variants are followed."""
    lead_s: float = 0.3
    """A touch's correction is also the start of the frames beside it, fading over this long."""
    shortest_step_s: float = 0.025
    """Frames that are closer in time than this are not all fitted together. Those between are interpolated."""
    rounds: int = 6
    """The most steps that are taken over all the frames."""
    stale_rad: float = 0.06
    """One measurement of the skin serves for poses in which no angle differs from it by this much."""
    damping: float = 8.0
    """What is added to the Hessian's diagonal for each of those steps."""
    window_frames: int = 300
    """How many frames are solved together."""
    overlap_frames: int = 40
    """How many more are solved with them, for what they say of those, and then solved again."""
    clearing_frames: int = 8
    """How many frames on either side of a buried arm may move with it."""
    settle_sigma_rad: float = 0.02
    """How closely the fitted pose is kept while the last millimetres of its contacts are closed."""
    settle_grip_sigma_rad: float = 0.08
    """The same for an arm that grips the other, whose forearm should come to rest too."""
    settle_finger_sigma_rad: float = 0.1
    """The same for the fingers, which should give way before the arm does."""
    frames_ahead: int = 400
    """How far each stage may get ahead of the next, which runs beside it."""
    touches_at_once: int = 2
    """How many touches are searched side by side."""
    shortest_piece_frames: int = 600
    """A recording is refined in pieces, to bound the memory. A piece this long ends at the next pause."""
    longest_piece_frames: int = 9000
    """A piece this long ends even without a pause."""


class DoubtTuning(NamedTuple):
    """When a touch or a joint is doubted. It is a NamedTuple so that kernels can take it."""

    apart_cost: float = 9.0
    """A touch that scores above this had a hand too far from the skin."""
    apart_hands_cost: float = 18.0
    """The same for hand to hand, which may score up to `tangle_cost` more merely because the fingers overlap."""
    rival_cost: float = 2.0
    """Another account that costs less than this much more is a rival."""
    seen_confidence: float = 0.5
    """A keypoint with no more confidence than this is unseen."""
    misfit_m: float = 0.09
    """A joint that is further than this from its keypoint, across the view, does not fit."""
    strained_rad: float = 0.01
    """An arm's angle that is this near its limit is strained."""
    jitter_m: float = 0.03
    """A joint jumps if it is this far from where its last step leads, beyond what acceleration explains."""
    hardest_m_s2: float = 50.0
    """The acceleration of a hand in a brisk gesture."""
    buried_m: float = 0.015
    """An arm that is sunk deeper than this is buried."""


@dataclass(frozen=True)
class GuessTuning:
    """How contact is guessed with no sensor. The values were chosen on simulated and real people."""

    family_costs: FamilyCosts = field(default_factory=lambda: FamilyCosts(head=0.0, hand=0.0, arm=1.0, trunk=1.0))
    """What each family adds to the rough cost of a touch."""
    posture_cost: float = 1.0
    """What stands for the rough cost when the arms are recognised as a posture."""
    speed_sigma_m_s: float = 0.25
    """How fast a hand moves over what it touches."""
    memory_s: float = 0.05
    """The time constant with which the cost and the velocities are smoothed."""
    worst_cost: float = 15.0
    """The most that one frame counts."""
    beginning_cost: float = 3.0
    """A touch begins when the cost falls below this."""
    ending_cost: float = 6.0
    """It ends when the cost rises above this."""
    least_beta_change: float = 0.3
    """The estimate's shape is taken on when a beta is this far from the one in use."""


@dataclass(frozen=True)
class RefinerTuning:
    """All the groups, as the live and the offline refiner take them."""

    smoothing: SmoothingTuning = field(default_factory=SmoothingTuning)
    evidence: EvidenceTuning = field(default_factory=EvidenceTuning)
    search: SearchTuning = field(default_factory=SearchTuning)
    choice: ChoiceTuning = field(default_factory=ChoiceTuning)
    labels: LabelTuning = field(default_factory=LabelTuning)
    postures: PostureTuning = field(default_factory=PostureTuning)
    arrival: ArrivalTuning = field(default_factory=ArrivalTuning)
    feet: FeetTuning = field(default_factory=FeetTuning)
    trying: ClosingTuning = field(default_factory=ClosingTuning)
    """How a link is closed to score it."""
    closing: ClosingTuning = field(default_factory=lambda: ClosingTuning(settles=True, steps_a_round=3))
    """How a frame's contacts are closed in the fit."""
    settling: ClosingTuning = field(default_factory=lambda: ClosingTuning(patient_rounds=sys.maxsize))
    """How their last millimetres are closed offline. Pushing a tangled hand out in one direction would make it jump."""
    following: FollowingTuning = field(default_factory=FollowingTuning)
    live_motion: MotionTuning = field(default_factory=lambda: MotionTuning(sighted_share=0.5, posture_share=0.5))
    offline_motion: MotionTuning = field(default_factory=MotionTuning)
    live: LiveTuning = field(default_factory=LiveTuning)
    offline: OfflineTuning = field(default_factory=OfflineTuning)
    doubts: DoubtTuning = field(default_factory=DoubtTuning)
    guessing: GuessTuning = field(default_factory=GuessTuning)


TUNING = RefinerTuning()
