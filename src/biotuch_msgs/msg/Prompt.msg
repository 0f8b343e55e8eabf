# What the participant is asked to do, from the stamp until the next prompt.
std_msgs/Header header
string participant
# Its place in the protocol, from 1, or 0 while nothing is asked.
uint32 number
# How many prompts the protocol has.
uint32 count
string gesture
string category
# The words that are shown.
string text
# What each hand should touch: Touch's regions joined by +, or none, or empty for anything.
string left
string right
# Whether this attempt replaces the earlier ones with the same number.
bool is_redo
