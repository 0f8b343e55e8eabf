# What a pose estimator saw in one image. The stamp is the image's.
std_msgs/Header header
Body body
Intrinsics camera
# 67 x (x, y, confidence) in the raw image: OpenPose's BODY_25, left hand, right hand. Unseen is confidence 0.
# May be empty.
float64[] keypoints
# How far along the camera ray this estimator's hands typically are from the truth; 0 if it does not say.
float64 depth_sigma_m
# The hash of the body model that the parameters are for; empty if the estimator does not say.
string body_model
bool simulated
# Any other estimator than BioTUCH's leaves this empty. A malformed one is ignored.
Sightings[<=1] sightings
