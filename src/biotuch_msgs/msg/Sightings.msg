# All that BioTUCH's own estimator saw in one image, from which the refiner can fit the whole body again.
# 69 x (x, y, weight): the keypoints, the chin and the brow in the raw image. The weight is one over the error in
# metres, or 0 if the point is unseen.
float64[] points
# 2 x (left, right), from 0 to 1: whether each foot is seen, and then whether each leg is straight.
float64[] legs
# N x (end, start, cosine, weight, per_dip): the points at a bone's ends, the cosine between the bone and the camera
# ray, one over that cosine's error, and what to add to it for each unit of the sine of the ray's angle below the
# horizon.
float64[] slopes
# How far the camera looks down.
float64 pitch_rad
