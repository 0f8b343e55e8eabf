# A pinhole camera, in pixels. With fx 0, a 60 degree view is assumed.
uint32 width
uint32 height
float64 fx
float64 fy
float64 cx
float64 cy
# OpenCV's coefficients, or empty.
float64[] distortion
bool calibrated
# Whether distortion is the four coefficients of the equidistant model.
bool fisheye
