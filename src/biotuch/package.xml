<?xml version="1.0"?>
<package format="3">
  <name>biotuch</name>
  <version>0.1.0</version>
  <description>The command line, the live graph and the offline pipeline.</description>
  <maintainer email="maintainers@biotuch.invalid">The BioTUCH project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>biotuch_body</exec_depend>
  <exec_depend>biotuch_bridge</exec_depend>
  <exec_depend>biotuch_camera</exec_depend>
  <exec_depend>biotuch_core</exec_depend>
  <exec_depend>biotuch_detector</exec_depend>
  <exec_depend>biotuch_estimator</exec_depend>
  <exec_depend>biotuch_io</exec_depend>
  <exec_depend>biotuch_msgs</exec_depend>
  <exec_depend>biotuch_recorder</exec_depend>
  <exec_depend>biotuch_refiner</exec_depend>
  <exec_depend>biotuch_sensor</exec_depend>
  <exec_depend>biotuch_sim</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pandas</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <!-- From PyPI, at the versions in runtime/*.lock: distributed (optional), threadpoolctl, viser -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
