<?xml version="1.0"?>
<package format="3">
  <name>biotuch_bridge</name>
  <version>0.1.0</version>
  <description>RViz markers, tf, the browser view and VMC.</description>
  <maintainer email="maintainers@biotuch.invalid">The BioTUCH project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>biotuch_body</exec_depend>
  <exec_depend>biotuch_core</exec_depend>
  <exec_depend>biotuch_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- From PyPI, at the versions in runtime/*.lock: python-osc, viser, websockets -->
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
