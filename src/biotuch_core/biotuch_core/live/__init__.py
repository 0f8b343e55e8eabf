"""What the nodes of a live graph share, and that needs no ROS."""
