# Where a hand or a forearm lies on one region.
# left or right
string side
# hand or forearm
string part
# One of Touch's regions. upper_arm, forearm and hand are the other arm's.
string region
# The body model's vertices that touch, on that part and on the region.
int32[] vertices
