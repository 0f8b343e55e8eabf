# One estimate, with its contacts closed. The stamp is the image's.

# The bits of `doubts` and `joint_doubts`.
# The joint was hidden or out of view, so its pose is a guess.
uint8 DOUBT_UNSEEN=1
# The joint is not where the image shows it.
uint8 DOUBT_MISFIT=2
# The joint is pressed against a limit of its range.
uint8 DOUBT_STRAINED=4
# The joint moves faster than a body can.
uint8 DOUBT_JUMPS=8
# The hand or forearm is inside the body.
uint8 DOUBT_BURIED=16
# Touches only: the image shows the hand clear of the skin.
uint8 DOUBT_APART=32
# Touches only: another hand or region fits nearly as well.
uint8 DOUBT_RIVAL=64
# Touches only: the prompt asked for another hand or region.
uint8 DOUBT_UNPROMPTED=128

std_msgs/Header header
Body body
# One of ContactState's constants.
int8 contact
# What was done and why: refined, closing, free, eased, unknown, no_person, invalid_estimate, out_of_reach
# or other_person.
string status
# The main touch of each hand that has one.
Touch[] touches
bool simulated
# Every contact of the frame.
ContactPatch[] patches
# Why this frame's touches may be wrong.
uint8 doubts
# Why each of the 55 joints may be wrong, in the order of the pose.
uint8[] joint_doubts
# Whether contact is a guess from the video, with no sensor behind it.
bool guessed
