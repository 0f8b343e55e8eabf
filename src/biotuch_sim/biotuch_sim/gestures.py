"""The scripted gestures, in the paper's seven categories.

Each is written for the left hand, and mirrored for the right. Places and directions are in the body's own axes: x to
its left, y up, z forward.
"""

from dataclasses import replace

from biotuch_core.records import HANDS
from biotuch_core.settings import unknown_name

from biotuch_sim import postures
from biotuch_sim.reaches import BACK, DOWN, FRONT, LEFT, UP, Gesture, Grip, Offer, Reach, Site

CATEGORIES = ("head", "hand", "neck", "torso", "behind", "two", "hover")

TIP = Grip(Site("hand", "left_index3", (0.012, 0, 0), (0.8, -0.6, 0)), 14, 62, is_flat=False)
FINGERS = Grip(Site("hand", "left_middle3", (0.012, 0, 0), (0.3, -1, 0)), 12, 12)
PALM = Grip(Site("hand", "left_middle1", (-0.01, 0, 0), DOWN), 3, 3)
CUPPED = Grip(Site("hand", "left_middle1", (0, 0, 0), DOWN), 0, 0, wrap_deg=32)
GRASP = Grip(Site("hand", "left_middle1", (0.01, 0, 0), DOWN), 0, 0, wrap_deg=48)
LOOSE = replace(FINGERS, index_curl_deg=15, others_curl_deg=18)
FIST = Grip(Site("hand", "left_middle2", (0.02, 0, 0), UP), 80, 80, is_flat=False, is_fist=True)
KNUCKLES = Grip(Site("hand", "left_middle1", (0.02, 0, 0), UP), 75, 75, is_flat=False, is_fist=True)
INDEX_SIDE = Grip(Site("hand", "left_index3", (0.005, 0, 0), FRONT), 4, 72, is_flat=False, is_fist=True)

NOSE = Site("face", "left_eye", (-0.03, -0.027, 0), FRONT)
MOUTH = Site("face", "left_eye", (-0.025, -0.062, 0), FRONT)
CHIN = Site("face", "left_eye", (-0.027, -0.095, 0), FRONT)
CHEEK = Site("face", "left_eye", (0, -0.035, -0.02), (0.8, 0, 0.6))
FOREHEAD = Site("face", "left_eye", (-0.015, 0.045, 0), FRONT)
TEMPLE = Site("head", "left_eye", (0, 0.03, -0.065), LEFT)
LIPS = Site("face", "left_eye", (-0.03, -0.066, 0), FRONT)
UNDER_EYE = Site("face", "left_eye", (0, -0.025, 0), (0.35, 0, 1))
UNDER_CHIN = Site("face", "left_eye", (-0.03, -0.08, -0.005), (0, -1, 0.4))
CROWN = Site("head", "left_eye", (-0.025, 0, -0.07), UP)
NAPE = Site("neck", "neck", (0, 0.04, 0), BACK)
THROAT = Site("neck", "neck", (0, 0.02, 0), (-0.3, 0, 1))
FAR_SHOULDER = Site("shoulder", "right_shoulder", (0, 0, 0), (-0.15, 0.7, 0.7))
CHEST = Site("torso", "spine3", (-0.02, 0.06, 0), FRONT)
FAR_CHEST = Site("torso", "spine3", (-0.075, 0.075, 0), FRONT)
BELLY = Site("torso", "spine1", (0, 0.02, 0), FRONT)
OTHER_PALM = Site("hand", "right_middle1", (0.025, 0, 0), DOWN)
OTHER_KNUCKLES = Site("hand", "right_middle1", (0, 0, 0), DOWN)
OTHER_BACK = Site("hand", "right_middle1", (0.03, 0, 0), UP)
OTHER_FOREARM = Site("forearm", "right_wrist", (0.08, 0, 0), UP)
OTHER_ELBOW = Site("forearm", "right_elbow", (-0.015, 0, 0), (0.3, 0, -1))
OTHER_UPPER_ARM = Site("upper_arm", "right_elbow", (0.13, 0, 0), (0, 1, 0.3))
OTHER_BICEPS = Site("upper_arm", "right_elbow", (0.1, 0, 0), (0, 1, 0))
ABOVE_OTHER_ELBOW = Site("upper_arm", "right_elbow", (0.04, 0, 0), (0, 1, 0))

_NOSE = Reach(TIP, NOSE, (-0.3, 1, -0.3))
_MOUTH = Reach(FINGERS, MOUTH, (-0.5, 1, -0.2))
_CHEEK = Reach(FINGERS, CHEEK, (-0.1, 1, -0.3))
_FOREHEAD = Reach(FINGERS, FOREHEAD, (-1, 0.7, -0.2))
_CHEST = Reach(PALM, CHEST, (-1, 0.45, 0))
_BELLY = Reach(PALM, BELLY, (-1, -0.1, 0))
_COVER = Reach(CUPPED, UNDER_EYE, (0, 1, 0.2), palm=(-0.4, 0.2, -1), also=(("hand", "hand"),))
_ON_TORSO = (("forearm", "torso"),)
_ON_FOREARM = (("forearm", "forearm"),)
_IN_CROOK = (*_ON_FOREARM, ("hand", "forearm"))

GESTURES = {
    "nose": Gesture("head", _NOSE),
    "mouth": Gesture("head", _MOUTH),
    "chin": Gesture("head", Reach(TIP, CHIN, (-0.4, 1, -0.4))),
    "cheek": Gesture("head", _CHEEK),
    "forehead": Gesture("head", _FOREHEAD),
    "hush": Gesture("head", Reach(INDEX_SIDE, LIPS, (-0.1, 1, -0.05), palm=(-1, 0, -0.3))),
    "crown": Gesture("head", Reach(CUPPED, CROWN, (-1, 0, -0.2), route=postures.OVERHEAD), slowness=1.3),
    "temple": Gesture("head", Reach(TIP, TEMPLE, (-0.7, 0.8, -0.3))),
    "palms": Gesture("hand", Reach(PALM, OTHER_KNUCKLES, (0, 1, 0.6)), Offer((-0.03, -0.08, 0.29), (0, 1, 0.6), LEFT)),
    "palm_point": Gesture(
        "hand", Reach(TIP, OTHER_PALM, (-1, 0.2, 0.2)), Offer((-0.1, -0.08, 0.3), (0.1, 1, 0.5), (1, 0, -0.4))
    ),
    "hand_back": Gesture(
        "hand", Reach(FINGERS, OTHER_BACK, (-1, 0.2, 0.3)), Offer((-0.08, -0.13, 0.29), (0.8, 0.5, 0.3), (0, -0.6, -1))
    ),
    "clasp": Gesture(
        "hand",
        Reach(GRASP, OTHER_BACK, (-0.8, -0.7, 0), route=postures.LOW),
        Offer((-0.065, -0.3, 0.205), (0.7, -0.7, 0.15), (0, 0.1, -1), postures.LOW, LOOSE),
    ),
    "forearm": Gesture(
        "hand", Reach(FINGERS, OTHER_FOREARM, (-1, 0, 0.3)), Offer((-0.03, -0.2, 0.28), (0.7, 0, 0.7), DOWN)
    ),
    "throat": Gesture("neck", Reach(TIP, THROAT, (-0.6, 0.7, -0.5))),
    "nape": Gesture(
        "neck",
        Reach(CUPPED, NAPE, (-1, -0.2, -0.2), route=postures.BEHIND_HEAD, also=(("hand", "torso"),)),
        slowness=1.3,
    ),
    "shoulder": Gesture("neck", Reach(FINGERS, FAR_SHOULDER, (-0.8, 0.7, -0.4))),
    "chest": Gesture("torso", _CHEST),
    "belly": Gesture("torso", _BELLY),
    "fist_on_chest": Gesture("torso", Reach(FIST, CHEST, (-1, 0.6, 0), palm=BACK)),
    "rub_chest": Gesture(
        "torso", Reach(FINGERS, FAR_CHEST, (-1, 0.45, -0.1), Site("torso", "spine3", (0, 0.07, 0), FRONT))
    ),
    "behind": Gesture(
        "behind",
        Reach(FINGERS, OTHER_PALM, (-1, -0.6, 0), route=postures.BEHIND),
        Offer((-0.09, -0.31, -0.16), (0.8, -0.7, 0), BACK, postures.BEHIND),
    ),
    "both_cheeks": Gesture("two", _CHEEK, _CHEEK),
    "forehead_and_belly": Gesture("two", _FOREHEAD, _BELLY),
    "cover_face": Gesture("two", _COVER, _COVER, nod_deg=9),
    "chin_rest": Gesture(
        "two",
        Reach(KNUCKLES, UNDER_CHIN, (-0.3, 1, -0.1), palm=(-0.5, 0, -1), route=postures.ELBOW_IN),
        Reach(CUPPED, OTHER_ELBOW, (-1, 0, 0), palm=(0, 1, -0.4), route=postures.UNDER_ELBOW, also=_ON_TORSO),
        nod_deg=5,
    ),
    "hug": Gesture(
        "two",
        Reach(GRASP, OTHER_BICEPS, (-0.7, 0.3, -0.7), route=postures.OUTER_ARM, also=_ON_FOREARM),
        Reach(GRASP, OTHER_UPPER_ARM, (-0.8, 0.4, -0.5), route=postures.INNER_ARM, also=_ON_TORSO),
        is_crossed=True,
    ),
    "folded_arms": Gesture(
        "two",
        Reach(GRASP, ABOVE_OTHER_ELBOW, (-0.8, 0, -0.6), route=postures.OUTER_ARM, also=_IN_CROOK),
        Reach(GRASP, OTHER_BICEPS, (-1, 0.2, -0.3), route=postures.INNER_ARM, also=_ON_TORSO),
        is_crossed=True,
    ),
    "hover_nose": Gesture("hover", replace(_NOSE, gap_m=0.05)),
    "hover_mouth": Gesture("hover", replace(_MOUTH, gap_m=0.06)),
    "hover_chest": Gesture("hover", replace(_CHEST, gap_m=0.07)),
}
TOUR = "nose,chest,palm_point,hover_mouth,cheek,shoulder,hand_back,forehead,rub_chest,both_cheeks"
"""What the participant does unless told otherwise."""


def chosen_gestures(text: str) -> list[tuple[str, str]]:
    """Each gesture in a comma-separated list of gestures, categories and `all`, with its hand or an empty text.

    A hand follows a colon, as in `nose:left`.
    """
    groups = {
        **{kind: [name for name in GESTURES if GESTURES[name].category == kind] for kind in CATEGORIES},
        **{name: [name] for name in GESTURES},
        "all": list(GESTURES),
    }
    chosen = []
    for entry in text.lower().split(","):
        word, _, hand = (part.strip() for part in entry.partition(":"))
        if word not in groups:
            raise unknown_name("gesture", word, groups)
        if hand and hand not in HANDS:
            raise unknown_name("hand", hand, HANDS)
        chosen += [(name, hand) for name in groups[word]]
    return chosen
