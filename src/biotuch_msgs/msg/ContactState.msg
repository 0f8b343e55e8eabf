# Whether skin touched skin at the stamp. A silent or faulty sensor is UNKNOWN, never FREE.
int8 UNKNOWN=-1
int8 FREE=0
int8 CONTACT=1

std_msgs/Header header
int8 contact
bool simulated
# Whether contact is a guess from the video, with no sensor behind it.
bool guessed
