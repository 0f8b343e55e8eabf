"""What the bridge publishes."""

from biotuch_core.ros.topics import Topic
from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

MESH = Topic("mesh", Marker, depth=1)
ESTIMATE_MESH = Topic("estimate_mesh", Marker, depth=1)
CONTACT_POINTS = Topic("contact_points", Marker, depth=1)
CONTACT_PATCHES = Topic("contact_patches", Marker, depth=1)
VERTICES = Topic("vertices", PointCloud2, depth=4)
TF = Topic("/tf", TFMessage, depth=100)
TF_STATIC = Topic("/tf_static", TFMessage, depth=1, latched=True)
