# A touch began or ended at the stamp.
std_msgs/Header header
# False when it ended.
bool began
Touch touch
bool simulated
# Whether contact is a guess from the video, with no sensor behind it.
bool guessed
