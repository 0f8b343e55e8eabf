# A touch began or ended at the stamp.
std_msgs/Header header
# False when it ended.
bool began
Touch touch
bool simulated
# Whether contact is a guess from the video, with no sensor behind it.
bool guessed
# Whether the end was not seen, because the camera, the sensor or the refiner stopped. The stamp is then the last
# moment at which the touch is known to have held.
bool cut_short
